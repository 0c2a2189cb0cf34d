"""Doing what a reader's error says gives the right graph."""

import ast
import gzip
import re
import shlex

import pytest

import cugraph_sampling as cs

MATRIX = "%%MatrixMarket matrix coordinate integer "
TIMED, WEIGHED = "source,target,time\n", "source\ttarget\tweight\n"

# A file, which of the message's options to take, and the edges.
BY_OPTION = [
    ("a,likes,b", 0, "a likes b"),
    ("1,2,5,9,x", 0, "1 2 5 9"),
    ("1\n0 1 7", 0, "0 7 1"),
    ("a:b\nb:c", 0, "a b, b c"),
    ("buyer,the item,price\nann,pen,3", 0, "ann pen 3"),
    ("src,from,to\n1,2,3", 0, "1 3 2"),
    ("source,target,source_type\n1,2,a", 0, "1 2 a"),
    ("source,drug,note\n1,2,a", 0, "1 2 a"),
    ("user,item\n1,a\n2,b", 0, "1 a, 2 b"),
    ("user,item\n1,a\n2,b", 1, "user item, 1 a, 2 b"),
    ("arm,hand\nhead,tail", 0, "arm hand, head tail"),
    ("a,b\n#c,b", 0, "a b"),
    ("a,b\n#c,b", 1, "a b, #c b"),
    ("drug,disease\naspirin,pain\nibuprofen,fever", 0, "aspirin pain, ibuprofen fever"),
    ("ann,bo\ncy,dee", 1, "ann bo, cy dee"),
    ("0,1\nann,bo", 0, "ann bo"),
    ("New York|Boston\nSan Diego|Boston", 0, "New York Boston, San Diego Boston"),
    ("Boston|New York", 0, "Boston New York"),
    ("a|b,c", 1, "a|b c"),
    ("a;b,c", 1, "a b,c"),
    ("userId,bookId\n1,1", 0, "user:1 book:1"),
    ("userId,bookId\n1,1", 1, "1 1"),
    ("src,type,dst\n1,LIVES_IN,2\n1,livesIn,3", 0, "1 LIVES_IN 2, 1 LIVES_IN 3"),
    ("src,type,dst\n1,LIVES_IN,2\n1,livesIn,3", 1, "1 LIVES_IN 2, 1 livesIn 3"),
    ("src,src_type,dst,dst_type\n1,Drug,1,drug", 0, "Drug:1 Drug:1"),
    ("subject,object,predicate,relation\n1,2,binds,R1", 0, "1 binds 2 R1"),
    ("source,target,day\na,b,01/02/2024", 1, "a b"),
    ("é,b".encode("cp1252"), 0, "é b"),
    (WEIGHED + "a\tb\t1,234", 0, "a b 1234"),
    (WEIGHED + "a\tb\t1,234", 1, "a b 1.234"),
    (TIMED + "a,b,01/02/2024", 0, "a b 2024-02-01 00:00:00"),
]


@pytest.mark.parametrize(("content", "choice", "edges"), BY_OPTION)
def test_a_named_option_works_as_it_is_written(
    write, build, spelled, tmp_path, content, choice, edges
):
    path = write(content)
    result = build([path])
    assert result.exit_code == 1
    flag, name, value = re.findall(r"(--[^(]+) \((\w+)=(.+?) in Python\)", result.stderr)[choice]
    assert spelled(cs.read_edgelist(path, **{name: ast.literal_eval(value)})) == edges.split(", ")
    assert build([path], *shlex.split(flag)).exit_code == 0
    assert spelled(cs.load(tmp_path / "store")) == edges.split(", ")


def case(advice, wrong, right, edges, before=None, after=None, name="e"):
    before = before or {}
    values = wrong, before, advice, right or wrong, before if after is None else after, edges, name
    return pytest.param(*values, id=advice)


TABLE = {"nodes": "id,type\n1,user\n1,movie"}
BY_CHANGE = [
    case("Put quotes round a label", "a,b\nSmith, J,b", 'a,b\n"Smith, J",b', "a b, Smith, J b"),
    case("Fill it in, or put", "a,b\nc", "a,b\nc,b", "a b, c b"),
    case("line 1: 'Links' .* put '# ' before", "Links\na,b", "# Links\na,b", "a b"),
    case("line 1: '3 3 2' .* put '# '", "3 3 2\n1 2\n2 3", "# 3 3 2\n1 2\n2 3", "1 2, 2 3"),
    case("Correct the count", "3\n1 2", "1\n1 2", "1 2"),
    case("count .* put '# ' before", "3\n1 2", "# 3\n1 2", "1 2", {"header": True}),
    case(
        "Put '# ' before each line above", "by,Ann\nfrom,to\na,b", "# by,Ann\nfrom,to\na,b", "a b"
    ),
    case("double each quote", 'a,b\n"Al" Y,c', 'a,b\n"""Al"" Y",b', 'a b, "Al" Y b'),
    case("Close its quote", 'a,b\n"c,d\ne",b', 'a,b\n"c",d\ne,b', "a b, c d, e b"),
    case("repeats the header. Remove it", "from,to\na,b\nfrom,to", "from,to\na,b", "a b"),
    case("name the column", "1,2,\n" * 101 + "1,2,x", "from,to,n\n1,2,x", "1 2 x"),
    case("is missing. Fill it in", "from,to\na,", "from,to\na,b", "a b"),
    case("Copy it again", gzip.compress(b"a,b")[:-9], gzip.compress(b"a,b"), "a b"),
    case("leave the node alone", "a T b\nc T", "a T b\nc", "a T b", name="e.sif"),
    case(
        "rename it to relation",
        "Source,Target,Type\n" + "a,b,Directed\n" * 100 + "c,b,Acted",
        "Source,Target,relation\na,b,Directed\nc,b,Acted",
        "c Acted b, a Directed b",
    ),
    case("or skip the column", WEIGHED + "a\tb\tx", None, "a b", after={"columns": "from,to,skip"}),
    case("with fewer digits", WEIGHED + "a\tb\t1e999", WEIGHED + "a\tb\t1e3", "a b 1000.0"),
    case(
        "Give a zone to all",
        TIMED + "a,b,2024-01-01 10:00Z\na,b,2024-01-01 10:00",
        TIMED + "a,b,2024-01-01 10:00Z\na,b,2024-01-01 10:00+01:00",
        "a b 2024-01-01 10:00:00, a b 2024-01-01 09:00:00",
    ),
    case(
        "Name every column",
        "a,T,b",
        None,
        "a T b",
        {"columns": "from,to"},
        {"columns": "from,type,to"},
    ),
    case("as in Gene:7", "G:a,b", "G:a,D:b", "G:G:a D:D:b", {"type_separator": ":"}),
    case(
        "Use one", "src,src_type,dst,dst_type\n1,a,1,b", None, "a:1 b:1", {"node_types": "x,y"}, {}
    ),
    case(
        "--node-types user,movie",
        "1,1",
        None,
        "user:1 movie:1",
        TABLE,
        TABLE | {"node_types": "user,movie"},
    ),
    case(
        "two columns named source_type and destination_type",
        "1,1",
        "source,destination,source_type,destination_type\n1,1,user,movie",
        "user:1 movie:1",
        TABLE,
    ),
    case(
        "Add a type column",
        "1,1",
        None,
        "user:1 movie:1",
        {"nodes": "id\n1", "node_types": "user,movie"},
        TABLE | {"node_types": "user,movie"},
    ),
    case("Add it there", "a,b", None, "a b", {"nodes": "id\na"}, {"nodes": "id\na\nb"}),
    case("needs a header", "a,b", None, "a b", {"nodes": "a\nb"}, {"nodes": "id\na\nb"}),
    case("List each node once", "a,a", None, "a a", {"nodes": "id\na\na"}, {"nodes": "id\na"}),
    case(
        "Use add_reverse",
        "% bip unweighted\n1 1",
        None,
        "left:1 right:1, right:1 rev__E left:1",
        {"undirected": True},
        {"add_reverse": True},
    ),
    case(
        "Leave out undirected",
        MATRIX + "symmetric\n2 2 1\n2 1 5",
        None,
        "2 1 5, 1 2 5",
        {"undirected": True},
        {},
    ),
    case(
        "--columns source,destination,weight",
        MATRIX + "general\n2 2 1\n2 1 5",
        None,
        "2 1 5",
        {"columns": "weight,source,destination"},
        {"columns": "source,destination,weight"},
    ),
    case(
        "or the first line",
        MATRIX + "general\n2 2 1\n2 1 .5",
        MATRIX.replace("integer", "real") + "general\n2 2 1\n2 1 .5",
        "2 1 0.5",
    ),
]


@pytest.mark.parametrize(
    ("wrong", "before", "advice", "right", "after", "edges", "name"), BY_CHANGE
)
def test_a_described_change_works(write, spelled, wrong, before, advice, right, after, edges, name):
    def read(content, options):
        table = {"nodes": write(options["nodes"], "nodes")} if "nodes" in options else {}
        return cs.read_edgelist(write(content, name), **options | table)

    with pytest.raises(cs.SamplingError, match=advice):
        read(wrong, before)
    assert ", ".join(spelled(read(right, after))) == edges
