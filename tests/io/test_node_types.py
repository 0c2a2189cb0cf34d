"""`node_types=` gives all sources one type and all destinations another."""

import pandas as pd
import pytest

import cugraph_sampling as cs

RATINGS = pd.DataFrame({"userId": [1, 1, 2], "movieId": [1, 2, 1]})
TYPES = "user", "movie"
EDGES = ["user:1 movie:1", "user:1 movie:2", "user:2 movie:1"]


def from_frame(frame=RATINGS, **options):
    return cs.from_edgelist(frame, "userId", "movieId", **options)


@pytest.fixture(params=["frame", "file"])
def make(request, read):
    if request.param == "frame":
        return from_frame
    return lambda frame=RATINGS, **options: read(frame.to_csv(index=False), **options)


def test_the_two_id_spaces_stay_apart(make, spelled):
    g = make(node_types=TYPES)
    assert (g.num_nodes(), spelled(g)) == (4, EDGES)


def test_one_name_twice_is_one_space_and_integers_stay_integers(make):
    assert make(node_types=("user", "user")).num_nodes("user") == 2
    assert make(node_types=(10, 2)).canonical_etypes == [(10, "_E", 2)]


def test_they_work_with_listed_nodes_and_reverses(make):
    g = make(node_types=TYPES, nodes={"user": [2, 1], "movie": [1, 2, 3]}, add_reverse=True)
    assert (g.node_labels("user").tolist(), g.num_nodes("movie")) == ([2, 1], 3)
    assert g.canonical_etypes == [("movie", "rev__E", "user"), ("user", "_E", "movie")]


def test_they_work_on_the_gpu(make, spelled, cuda):
    g = make(node_types=TYPES, device="cuda")
    assert (g.device.type, spelled(g.to("cpu"))) == ("cuda", EDGES)


def test_a_store_remembers_them_for_append(make, spelled, write, tmp_path):
    make(node_types=TYPES).save(tmp_path / "store")
    g, more = cs.load(tmp_path / "store"), pd.DataFrame({"userId": [3], "movieId": [3]})
    for data in (more, write(more.to_csv(index=False))):
        assert spelled(g.append(data)) == [*EDGES, "user:3 movie:3"]
    assert "user:3 shop:3" in spelled(g.append(more, node_types=("user", "shop")))


@pytest.mark.parametrize("names", ["user", ("a", "b", "c"), ("a", None), ("a", ""), {"a", "b"}])
def test_anything_but_two_names_is_refused(make, names):
    with pytest.raises(cs.SamplingError, match="node_types takes two names"):
        make(node_types=names)


def test_a_second_source_of_types_is_refused(read):
    typed = RATINGS.assign(source_type="a", destination_type="b")
    for call in (
        lambda: from_frame(typed, node_types=TYPES, **{name: name for name in typed.columns[2:]}),
        lambda: read(typed.to_csv(index=False), node_types=TYPES),
        lambda: read("a:1,b:1", node_types=TYPES, type_separator=":"),
    ):
        with pytest.raises(cs.SamplingError, match="Use one"):
            call()


@pytest.mark.parametrize(("size", "users", "movies"), [("2 3", 2, 3), ("3 3", 3, 3)])
def test_they_name_the_sides_of_a_matrix(read, size, users, movies):
    g = read(f"%%MatrixMarket matrix coordinate pattern general\n{size} 1\n1 1", node_types=TYPES)
    assert {name: g.num_nodes(name) for name in g.ntypes} == {"user": users, "movie": movies}
