import pandas as pd

import cugraph_sampling as cs


def test_hetionet_through_to_blocks(data_dir):
    folder = data_dir / "hetionet_sample"
    edges = pd.read_csv(folder / "edges-5k.sif.gz", sep="\t")
    nodes = pd.read_csv(folder / "hetionet-v1.0-nodes.tsv", sep="\t").rename(
        columns={"kind": "type"}
    )
    g = cs.from_edgelist(edges, "source", "target", "metaedge", nodes=nodes, add_reverse=True)
    assert (g.num_nodes(), len(g.ntypes), g.num_edges(), len(g.etypes)) == (47_031, 11, 199_352, 48)

    seeds = edges.query("metaedge == 'CtD'")["source"].unique()[:50]
    sample = cs.uniform_neighbor_sample(g, {"Compound": seeds}, [3, 2], False, fanout_per_type=True)
    first = sample.to_frame().query("hop == 0 and not edge_type.str.startswith('rev_')")
    degrees = edges[edges["source"].isin(seeds)].groupby(["source", "metaedge"]).size()
    assert (
        first.groupby(["source", "edge_type"]).size().to_dict() == degrees.clip(upper=3).to_dict()
    )
    assert len(first.merge(edges.set_axis(["source", "edge_type", "destination"], axis=1))) == len(
        first
    )
    inner = cs.to_blocks(sample)[-1]
    assert g.node_labels("Compound")[inner.dstnodes["Compound"].data[cs.NID]].tolist() == list(
        seeds
    )
    assert inner.num_edges() == (sample.hop == 0).sum()


def test_fb15k237_through_to_blocks(data_dir):
    g = cs.read_edgelist(
        data_dir / "fb15k237/train.txt.gz", columns=["source", "type", "destination"]
    )
    seeds, options = g.node_labels()[::500], {"fanout_per_type": True, "random_state": 7}
    tuned, plain = (
        cs.uniform_neighbor_sample(g, seeds, [10, 5], False, backend=backend, **options)
        for backend in ("cpu", "numpy")
    )
    assert tuned.to_frame().equals(plain.to_frame())
    outer, inner = cs.to_blocks(tuned)
    assert len(outer.canonical_etypes) == 237
    assert inner.num_edges() == (tuned.hop == 0).sum() > len(seeds)
