import pytest

from cugraph_sampling.api.files import read_edgelist

TRIPLE = "source,type,destination"


@pytest.mark.parametrize(
    ("pattern", "columns", "edges", "nodes", "edge_types"),
    [
        ("acm/pa.txt", None, 13_407, 7_167, 1),
        ("acm/ps.txt", None, 4_019, 4_019, 1),
        ("bitcoin_otc/*.csv", "source,destination,weight,time", 35_592, 5_881, 1),
        ("cora/cora.cites", "destination,source", 5_429, 2_708, 1),
        ("decagon/edges.parquet", None, 4_649_441, 645, 1_317),
        ("fb15k237/train.txt.gz", TRIPLE, 272_115, 14_505, 237),
        ("fb15k237/valid.txt", TRIPLE, 17_535, 9_809, 223),
        ("fb15k237/test.txt", TRIPLE, 20_466, 10_348, 224),
        ("fb15k237/*.txt*", TRIPLE, 310_116, 14_541, 237),
        ("hetionet_sample/*.sif.gz", TRIPLE, 99_676, 26_574, 24),
        ("icews14/train.txt.gz", f"{TRIPLE},time", 72_826, 6_869, 230),
        ("icews14/valid.txt", f"{TRIPLE},time", 8_941, 2_890, 159),
        ("icews14/test.txt", f"{TRIPLE},time", 8_963, 2_760, 161),
        ("icews14/*.txt*", f"{TRIPLE},time", 90_730, 7_128, 230),
        ("wn18rr/*.txt", TRIPLE, 93_003, 40_943, 11),
    ],
)
def test_published_counts_hold(data_dir, pattern, columns, edges, nodes, edge_types):
    graph = read_edgelist(sorted(data_dir.glob(pattern)), columns)
    assert (graph.num_edges(), graph.num_nodes()) == (edges, nodes)
    assert len(graph.canonical_etypes) == edge_types


@pytest.mark.parametrize(
    ("name", "edges", "nodes", "loops"),
    [("train", 86_835, 40_559, 7), ("valid", 3_034, 5_173, 2), ("test", 3_134, 5_323, 0)],
)
def test_each_wordnet_file_has_its_counts(data_dir, name, edges, nodes, loops):
    graph = read_edgelist(data_dir / "wn18rr" / f"{name}.txt", TRIPLE)
    table = graph.edgelist()
    assert (len(table), graph.num_nodes()) == (edges, nodes)
    assert (table["source"] == table["destination"]).sum() == loops


def test_bitcoin_keeps_its_ratings_and_times(data_dir):
    graph = read_edgelist(data_dir.glob("bitcoin_otc/*.csv"), "source,destination,weight,time")
    assert ((graph.edata["weight"] > 0).sum(), (graph.edata["weight"] < 0).sum()) == (32_029, 3_563)
    assert graph.edata["time"][0].item() == 1289241911.72836


def test_hetionet_has_the_node_types_of_its_node_table(data_dir):
    folder = data_dir / "hetionet_sample"
    graph = read_edgelist(folder / "edges-5k.sif.gz", nodes=folder / "hetionet-v1.0-nodes.tsv")
    assert (len(graph.ntypes), graph.num_nodes(), graph.num_nodes("Gene")) == (11, 47_031, 20_945)
    assert graph.num_edges(("Compound", "CtD", "Disease")) == 755
