"""The files of graph tools and data sets give the graph that they mean."""

import gzip

import pandas as pd
import pytest

import cugraph_sampling as cs
from cugraph_sampling import Graph
from cugraph_sampling.io import FileFormatError
from cugraph_sampling.io.parts import write_parts
from cugraph_sampling.io.parts.reading import read_part

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

GEPHI = "Source,Target,Type,Weight\nann,bo,Undirected,2\nbo,cy,Undirected,1"
MIXED = "Source,Target,Type,Kind,Label\na,b,Undirected,x,\nb,c,Directed,x,\nc,d,Undirected,y,"
OPENKE = "3\n0 1 0\n1 2 1\n2 3 0"
SIF = "a pp b\nb pp c d e\nf"
JODIE = "user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n"
FLOW = """edge_data:
- file_name: a.csv
  etype: [user, like, item] # a
- file_name: b.csv
  etype: ['user', 'is-near', 'user']
node_data:
- file_name: n.csv
"""
BLOCK = "edge_data:\n- etype:\n  - user\n  - like\n  - item\n  file_name: a.csv\n"

# The files, the flags, the number of nodes, and the edges.
CASES = {
    "stated node types": (
        {"e": "userId,movieId\n1,1\n1,2\n2,1"},
        {"node_types": "user,movie"},
        4,
        "user:1 movie:1, user:1 movie:2, user:2 movie:1",
    ),
    "KONECT, bipartite": (
        {"e": "% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1"},
        {},
        4,
        "left:1 right:1, left:1 right:2, left:2 right:1",
    ),
    "KONECT, renamed and turned": (
        {"e": "% bip unweighted\n1 2"},
        {"node_types": "film,actor", "columns": "destination,source", "header": True},
        2,
        "film:2 actor:1",
    ),
    "KONECT, turned": ({"e": "% bip\n1 2"}, {"columns": "to,from"}, 2, "right:2 left:1"),
    "KONECT, undirected": ({"e": "% sym positive\n1 2 5 \n"}, {}, 2, "1 2 5, 2 1 5"),
    "KONECT, timed": ({"e": "% asym positive\n1 2\t5\t9\n2 3 6  8"}, {}, 3, "1 2 5 9, 2 3 6 8"),
    "Neo4j, id spaces": (
        {"e": ":START_ID(Shop),:END_ID(Town)\n1,1\n2,1\n3,2"},
        {},
        5,
        "Shop:1 Town:1, Shop:2 Town:1, Shop:3 Town:2",
    ),
    "Neo4j": (
        {"e": ":START_ID,role,:END_ID,:TYPE\nann,Cook,m01,PLAYS\nbo,Guard,m01,PLAYS"},
        {},
        3,
        "ann PLAYS m01 Cook, bo PLAYS m01 Guard",
    ),
    "Neo4j, with columns": (
        {"e": ":START_ID,role,:END_ID\nann,Cook,m01"},
        {"columns": "source,type,destination"},
        2,
        "ann Cook m01",
    ),
    "Neo4j, properties": (
        {"e": "who:START_ID(P),source,type,weight:float,time:IGNORE,:END_ID,:TYPE\n1,a,b,.5,x,1,T"},
        {},
        2,
        "P:1 T 1 0.5 b a",
    ),
    "Neo4j, header file": (
        {"h": ":END_ID(B),:START_ID(A),:TYPE\n", "e": "1,2,T\n", "f": "1,1,U\n"},
        {},
        3,
        "A:2 T B:1, A:1 U B:1",
    ),
    "Neptune": ({"e": "~id,~from,~to,~label,weight:Double\ne1,a,b,T,0.5"}, {}, 2, "a T b e1 0.5"),
    "Gephi": ({"e": GEPHI}, {}, 3, "ann bo 2, bo cy 1, bo ann 2, cy bo 1"),
    "Gephi, mixed": ({"e": MIXED}, {}, 4, "a x b, b x c, b x a, c y d, d y c"),
    "Gephi, directed": ({"e": "Source;Target;Type;Kind\na;b;Directed;\nb;c;;"}, {}, 3, "a b, b c"),
    "Gephi, by name": (
        {"e": "Source,Target,Type,Label\na,b,Undirected,T"},
        {"columns": "source=Source,destination=target,type=Label"},
        2,
        "a T b, b T a",
    ),
    "a type called directed": ({"e": "source,target,type\na,b,directed"}, {}, 2, "a directed b"),
    "OpenKE": ({"train2id.txt": OPENKE}, {}, 4, "0 0 1, 2 0 3, 1 1 2"),
    "count": ({"e": OPENKE}, {"columns": "source,destination,type"}, 4, "0 0 1, 2 0 3, 1 1 2"),
    "count as the header": (
        {"e": OPENKE},
        {"columns": "source,destination,type", "header": True},
        4,
        "0 0 1, 2 0 3, 1 1 2",
    ),
    "count over text": ({"e": "2\na\tb\nb\tc"}, {"header": True}, 3, "a b, b c"),
    "sizes as the header": ({"e": "3 3 2\n0 1\n1 2"}, {"header": True}, 3, "0 1, 1 2"),
    "pandas' header": ({"e": "# mine\n0,1\n1,2"}, {"header": True}, 2, "1 2"),
    "a year as the title": ({"e": "2024\nx,y\na,b"}, {"header": True}, 2, "a b"),
    "pipes": ({"e": "source|target\nann|bo"}, {}, 2, "ann bo"),
    "MovieLens": ({"e": "1::10::5::900000001"}, {}, 2, "user:1 movie:10 5 900000001"),
    "MovieLens, as CSV": ({"e": "userId,movieId,rating\n1,1,4"}, {}, 2, "user:1 movie:1 4"),
    "DGL, several graphs": (
        {"e": "graph_id,src_id,dst_id\n0,0,1\n1,1,0"},
        {},
        4,
        "0/0 0/1 0, 1/1 1/0 1",
    ),
    "a column left out": ({"e": "src,dst,rel,type,n\n1,2,a,b,c"}, {"skip": "n,rel"}, 2, "1 b 2"),
    "MovieLens, stated": (
        {"e": "1::10::5::900000001"},
        {"delimiter": "::", "columns": "source,destination,weight,skip"},
        2,
        "user:1 movie:10 5",
    ),
    "a wide sign": ({"e": "a→b c"}, {"delimiter": "→"}, 2, "a b c"),
    "LDBC": (
        {
            "person_likes_post_0_0.csv": "Person.id|Post.id|creationDate\n1|1|7",
            "person_knows_person_0_0.csv": "Person.id|Person.id|creationDate\n1|2|8",
        },
        {},
        3,
        "Person:1 knows Person:2 8, Person:1 likes Post:1 7",
    ),
    "LDBC, later": (
        {"Person_knows_Person/part-0.csv": "creationDate|Person1Id|Person2Id\n8|1|2"},
        {},
        2,
        "Person:1 knows Person:2 8",
    ),
    "a query's result": ({"e": "a.id,b.id\n1,2\n2,1"}, {}, 2, "1 2, 2 1"),
    "ids named for their ends": ({"e": "to_user_id,note,from_user_id\na,,b"}, {}, 2, "b a"),
    "RecBole": (
        {"e": "user_id:token\titem_id:token\tshop_id:token\ttimestamp:float\n1\t1\t3\t9"},
        {},
        2,
        "user:1 item:1 9 3",
    ),
    "RecBole, triples": (
        {"e": "head_id:token\trelation_id:token\ttail_id:token\na\tT\tb"},
        {},
        2,
        "a T b",
    ),
    "RecBole, links": ({"e": "item_id:token\tentity_id:token\n1\t1"}, {}, 2, "item:1 entity:1"),
    "JODIE": (
        {"e": JODIE + "0,0,0.5,0,0.1,0.3\n1,0,6.0,0,0.2,0.4"},
        {},
        3,
        "user:0 item:0 0.5 0 [0.1,0.3], user:1 item:0 6.0 0 [0.2,0.4]",
    ),
    "TGB": ({"e": "ts,head,tail,relation_type\n1999,Q1,Q2,P3"}, {}, 2, "Q1 P3 Q2 1999"),
    "HGB": ({"link.dat": "0\t1\t2\t1.0\n"}, {}, 2, "0 2 1 1.0"),
    "OGB": (
        {
            "author___writes___paper/edge.csv.gz": gzip.compress(b"0,0\n"),
            "paper___cites___paper/edge.csv.gz": gzip.compress(b"0,1\n"),
        },
        {},
        3,
        "author:0 writes paper:0, paper:0 cites paper:1",
    ),
    "OGB, one type": ({"paper___cites___paper/edge.csv": "0,1\n"}, {}, 2, "0 1"),
    "SIF": ({"e.sif": SIF}, {}, 6, "a pp b, b pp c, b pp d, b pp e"),
    "SIF, tabs": ({"e.sif.gz": "7\nx y\t-1\tb\tc d\t\r\n"}, {}, 4, "x y -1 b, x y -1 c d"),
    "SIF, quotes": ({"e.sif": '"x y" rel b  "c d"'}, {}, 3, "x y rel b, x y rel c d"),
    "SIF, header": ({"e.sif": "source\tinteraction\ttarget\na\tT\tb\tc"}, {}, 3, "a T b, a T c"),
    "SIF, typed": ({"e.sif": "a T b\nc"}, {"node_types": "u,v"}, 3, "u:a T v:b"),
    "a table called SIF": ({"e.sif": "a b\nb c"}, {}, 3, "a b, b c"),
    "adjacency list": ({"e.adjlist": "# mine\n1 2 3\n2 3\n4"}, {}, 4, "1 2, 1 3, 2 3"),
}


def flags(options):
    named = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [flag if value is True else f"{flag}={value}" for flag, value in named.items()]


@pytest.mark.parametrize(("files", "options", "nodes", "edges"), CASES.values(), ids=CASES)
def test_a_file_gives_its_graph_by_every_door(
    write, build, spelled, chunks_of, tmp_path, files, options, nodes, edges
):
    paths = [write(content, name) for name, content in files.items()]
    with chunks_of(1):
        in_chunks = cs.read_edgelist(paths, **options)
    assert build(paths, *flags(options)).exit_code == 0
    for g in (cs.read_edgelist(paths, **options), in_chunks, cs.load(tmp_path / "store")):
        assert (g.num_nodes(), spelled(g)) == (nodes, edges.split(", "))
    write_parts(paths, tmp_path / "parts", 1, **options)
    part = Graph(read_part(tmp_path / "parts", 0).graph)
    assert (part.num_nodes(), part.num_edges()) == (nodes, g.num_edges())


@pytest.mark.parametrize(("files", "options", "nodes", "edges"), CASES.values(), ids=CASES)
def test_a_stored_graph_reads_more_of_its_files_the_same_way(
    write, spelled, tmp_path, files, options, nodes, edges
):
    paths = [write(content, name) for name, content in files.items()]
    cs.read_edgelist(paths, **options).save(tmp_path / "store")
    is_sizes = files == CASES["sizes as the header"][0]  # which is no header that could recur
    g = cs.load(tmp_path / "store").append(paths, **options if is_sizes else {})
    assert (g.num_nodes(), sorted(spelled(g))) == (nodes, sorted(2 * edges.split(", ")))


def test_a_dgl_data_set_keeps_its_names_as_text(write, spelled):
    path = write("src_id,dst_id\n0,0", "a.csv")
    write("edge_data: [{etype: [no, 'on, off', 007x], file_name: a.csv}]", "meta.yaml")
    assert spelled(cs.read_edgelist(path)) == ["no:0 on, off 007x:0"]


@pytest.mark.parametrize("meta", [FLOW, BLOCK])
def test_a_dgl_data_set_names_its_types_beside_the_file(write, spelled, meta):
    write(meta, "meta.yaml")
    paths = [write("src_id,dst_id\n0,0", name) for name in ("a.csv", "b.csv") if name in meta]
    expected = ["user:0 is-near user:0", "user:0 like item:0"]
    assert spelled(cs.read_edgelist(paths)) == expected[-len(paths) :]


@pytest.mark.parametrize(
    ("edges", "name", "table", "expected"),
    [
        (":START_ID,:END_ID\na,b", "n", "key:ID,:LABEL\na,P\nb,M\nc,M", "P:a M:b"),
        (":START_ID(P),:END_ID(P)\n1,2", "n", ":ID(P),:LABEL\n1,A\n2,B\n3,B", "P:1 P:2"),
        ("~from,~to\na,b", "n", "~id,id,~label\na,1,P\nb,2,M\nc,3,M", "P:a M:b"),
        ("0,1", "node.dat", '0\tA "b"\t0\t0.5,1\n1\t"c\t1\n2\td\t1', "0:0 1:1"),
        ("a,b", "n", "id|type\na|P\nb|M\nc|M", "P:a M:b"),
    ],
)
def test_their_node_tables_give_types(read, write, spelled, edges, name, table, expected):
    g = read(edges, nodes=write(table, name))
    assert (g.num_nodes(), spelled(g)) == (3, [expected])


def test_a_declared_direction_is_not_added_twice(read):
    assert read(GEPHI, undirected=True).edgelist().equals(read(GEPHI).edgelist())
    g = read(GEPHI, add_reverse=True)
    assert [g.num_edges(name) for name in ("_E", "rev__E")] == [2, 2]


def test_a_declared_direction_holds_for_appended_rows(read, write, spelled):
    g = read("% sym unweighted\n1 2")
    assert spelled(g.append(pd.DataFrame({"source": [3], "target": [1]})))[2:] == ["3 1", "1 3"]
    with pytest.raises(FileFormatError, match="line 2: the edge is directed"):
        g.append(write("Source,Target,Type\n1,2,Directed"))


def test_parquet_has_the_same_conventions(write, tmp_path, spelled):
    pd.read_csv(write(MIXED)).to_parquet(tmp_path / "e")
    assert spelled(cs.read_edgelist(tmp_path / "e")) == CASES["Gephi, mixed"][3].split(", ")


def test_a_lone_node_has_its_type_and_must_be_listed(write):
    g = cs.read_edgelist(write("A:1 T B:1\nC:1", "e.sif"), type_separator=":")
    assert (g.ntypes, g.canonical_etypes) == (["A", "B", "C"], [("A", "T", "B")])
    with pytest.raises(FileFormatError, match="line 3: the source 'f' is not in nodes="):
        cs.read_edgelist(write(SIF, "e.sif"), nodes=list("abcde"))


@pytest.mark.parametrize("header", ["user_id,friend_id", "Gene A,Gene B", "u,v", "origin,dest"])
def test_one_kind_of_node_needs_no_types(read, header):
    assert read(f"{header}\n1,2\n2,1", "source,destination", header=True).num_nodes() == 2


def test_two_kinds_that_share_no_label_need_no_types(read):
    assert read("userId,bookId\n1,7\n2,8").num_nodes() == 4


def test_columns_may_be_chosen_by_name(read, spelled):
    content = "Orders\nid,source,Seller,buyer,paid,weight\n1,web,ann,bo,7,x\n"
    chosen = {"source": "buyer", "destination": "seller", "time": "paid"}
    g = read(content, chosen)
    assert (spelled(g), set(g.edata)) == (["bo ann x 7 web 1"], {"weight", "time", "source_", "id"})
    with pytest.raises(FileFormatError, match=r"line 2: .*'Seller'.* no column 'cost'"):
        read(content, chosen | {"weight": "cost"})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"buyer": "source", "item": "destination"}, "'buyer' in place of a role"),
        ({"source": "a"}, "no destination column"),
        ({"source": "a", "destination": "a"}, "a header name of its own"),
        ({"source": 0, "destination": 1}, "a header name of its own"),
        ({"source": "a", "destination": "c"}, "more than one column 'c'"),
    ],
)
def test_a_wrong_choice_of_columns_is_refused(read, columns, message):
    with pytest.raises(cs.SamplingError, match=message):
        read("a,b,c,c\n1,2,3,4", columns)
