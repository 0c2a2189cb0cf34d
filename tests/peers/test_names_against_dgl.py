"""DGL's transforms, slices and views, beside the real ones. Run by `make test-peers`."""

import importlib

import dgl
import pytest
import torch

import cugraph_sampling as cs

TYPES = [("a", "x", "a"), ("a", "x", "b"), ("a", "y", "b"), ("b", "z", "a"), ("b", "z", "c")]


def built(lib, seed, types=TYPES):
    generator, sizes = torch.Generator().manual_seed(seed), {"a": 5, "b": 4, "c": 3}

    def ids(ntype):
        return torch.randint(sizes[ntype], (9,), generator=generator)

    sizes = {ntype: sizes[ntype] for triple in types for ntype in triple[::2]}
    g = lib.heterograph({t: (ids(t[0]), ids(t[2])) for t in types}, sizes)
    for ntype, size in sizes.items():
        g.nodes[ntype].data["h"] = torch.rand(size, 2, generator=generator)
    for triple in types:
        g.edges[triple].data["w"] = torch.rand(9, 2, generator=generator)
    g.nodes["a"].data["own"] = torch.arange(5)
    return g


def contents(g):
    """Return either library's graph as plain values."""
    nodes = {t: dict(g.nodes[t].data, count=torch.tensor(g.num_nodes(t))) for t in g.ntypes}
    edges = {
        t: dict(g.edges[t].data, ends=torch.stack(g.edges(etype=t))) for t in g.canonical_etypes
    }
    return {"nodes": nodes, "edges": edges}


def round_trip(lib, g, **options):
    flat = lib.to_homogeneous(g, ["h"], ["w"])
    return lib.to_heterogeneous(flat, g.ntypes, g.etypes, **options)


def shuffled_types(lib, g):
    flat = lib.to_homogeneous(g, ["h"], ["w"])
    flat.ndata["kind"], flat.edata["kind"] = torch.arange(12) % 3, torch.arange(45) % 2
    return lib.to_heterogeneous(flat, ["r", "p", "q"], ["t", "s"], "kind", "kind")


def with_rows_assigned(lib, g):
    g.nodes[[3, 1], "b"].data["h"] = g.nodes[[0, 2], "a"].data["h"]
    g.nodes[[1], "c"].data["new"] = torch.ones(1, 2)
    one = g["y"]
    one.edges[[2, 7]].data["w"] = one.edges[one.find_edges([8, 5])].data["w"]
    return g


CALLS = {
    "reverse": lambda lib, g: lib.AddReverse()(g),
    "reverse with features": lambda lib, g: lib.AddReverse(copy_edata=True)(g),
    "reverse types": lambda lib, g: lib.transforms.AddReverse(True, sym_new_etype=True)(g),
    "simple": lambda lib, g: lib.Compose([lib.ToSimple("n", "sum"), lib.AddReverse(True)])(g),
    "bfloat16": lambda lib, g: lib.to_bfloat16(g),
    "half": lambda lib, g: lib.to_half(g),
    "double": lambda lib, g: lib.to_double(g),
    "astype": lambda lib, g: g.astype(torch.int32).astype(torch.int64).unpin_memory_(),
    "loops": lambda lib, g: lib.add_self_loop(g, etype=TYPES[0]),
    "round trip": round_trip,
    "shuffled types": shuffled_types,
    "metapath": lambda lib, g: lib.metapath_reachable_graph(g, [TYPES[0], "y", TYPES[3]]),
    "bipartite metapath": lambda lib, g: lib.metapath_reachable_graph(g, ["y", TYPES[4]]),
    "slice by ends": lambda lib, g: g["a", :, "b"],
    "slice by source": lambda lib, g: g["a", :, :],
    "slice by name": lambda lib, g: g["z"],
    "slice of all": lambda lib, g: g.edge_type_subgraph(TYPES[:4])[:, :, :],
    "rows": with_rows_assigned,
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_call_gives_dgls_graph(call, seed):
    ours, theirs = (contents(call(lib, built(lib, seed))) for lib in (cs, dgl))
    torch.testing.assert_close(ours, theirs)


def test_a_metagraph_adds_its_empty_types():
    def split(lib):
        g = built(lib, 0, TYPES[1:4])
        (metagraph := g.metagraph().copy()).add_edge("b", "b", "x")
        return contents(round_trip(lib, g, metagraph=metagraph))

    torch.testing.assert_close(split(cs), split(dgl))


def test_the_helpers_give_dgls_forms():
    data, rows = {"a": [1, (2, "b")], "c": range(2)}, torch.arange(10, 15)
    assert cs.utils.recursive_apply(data, repr) == dgl.utils.recursive_apply(data, repr)
    for args in (5, 5, False), (rows, (2, 1), False, torch.tensor([0.0, 3.0, 0.0, 1.0, 0.0])):
        ours, theirs = (lib.random.choice(*args).sort(0).values for lib in (cs, dgl))
        torch.testing.assert_close(ours, theirs)


MODULES = "dataloading distributed function multiprocessing nn ops random sampling transforms utils"


@pytest.mark.parametrize("path", ["", *(f".{name}" for name in MODULES.split()), "graph"])
def test_every_name_of_dgls_is_there_or_points_to_the_page(path):
    if path == "graph":
        ours, theirs = built(cs, 0), dgl.DGLGraph
    else:
        ours, theirs = (importlib.import_module(lib.__name__ + path) for lib in (cs, dgl))
    absent = [name for name in dir(theirs) if name[0] != "_" and not hasattr(ours, name)]
    assert absent
    for name in absent:
        with pytest.raises(AttributeError, match=r"docs/how-to/dgl\.md"):
            getattr(ours, name)
