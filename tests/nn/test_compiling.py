"""Models on `tensors()` compile once, and export. The manual's page runs the default backend."""

import pytest
import torch

import cugraph_sampling as cs
from tests.support.layers import CASES, batches_of, with_features
from tests.support.messages import awkward_graph, awkward_typed_graph, tensors_in
from tests.support.processes import python

pytestmark = pytest.mark.skipif(torch.__version__ < "2.13", reason="the manual asks for torch 2.13")
TRACEABLE = {
    name: case for name, case in CASES.items() if name.split()[-1] not in ("lstm", "gcn", "bdd")
}


@pytest.fixture
def compile_counting():
    """Gives a model's compiled form, and the list of the graphs that were made of it."""

    def compile_counting(model):
        graphs = []

        def backend(graph, _):
            graphs.append(graph)
            return graph.forward

        return torch.compile(model, fullgraph=True, dynamic=True, backend=backend), graphs

    yield compile_counting
    torch.compiler.reset()


@pytest.mark.parametrize("case", TRACEABLE.values(), ids=TRACEABLE)
def test_a_layer_compiles_as_one_graph_for_all_batches(compile_counting, case):
    model = case.model(g := case.graph())
    compiled, graphs = compile_counting(model)
    counts = []
    # The third batch may have no edges, and torch compiles again for a user's tensor of no rows.
    for block in batches_of(g)[: 2 if case.by_edge else 3]:
        torch.testing.assert_close(compiled(*case.inputs(block)), model(*case.inputs(block, False)))
        counts.append(len(graphs))
    assert len(set(counts)) == 1  # for a module's float, torch traces the first call twice


class ByType(torch.nn.Module):
    def __init__(self, g):
        super().__init__()
        self.embed = cs.nn.HeteroEmbedding({t: g.num_nodes(t) for t in g.ntypes}, 3)
        self.linear = cs.nn.HeteroLinear(dict.fromkeys(g.ntypes, 3), 4)
        self.conv, self.basis = cs.nn.RelationalConv(g, 4, 2), cs.nn.WeightBasis((2, 2), 2, 3)

    def forward(self, tensors, ids):
        return self.conv(tensors, self.linear(self.embed(ids)))["b"] @ self.basis()[0]


def test_with_the_manuals_switch_one_graph_serves_batches_that_lack_a_node_type(compile_counting):
    from torch.fx.experimental import _config

    model = ByType(g := awkward_typed_graph())
    compiled, graphs = compile_counting(model)
    with _config.patch(backed_size_oblivious=True):
        for block in batches_of(g):
            ids = dict(block.srcdata[cs.NID])
            torch.testing.assert_close(compiled(block.tensors(), ids), model(block, ids))
    assert len(graphs) == 1


def test_rows_by_edge_type_compile_too_and_a_block_is_left_to_run_as_it_is(compile_counting):
    g = with_features(awkward_typed_graph())
    conv, block = cs.nn.RelationalConv(g, 4, 2, edge_feats={"back": 3}), batches_of(g)[0]
    weights = {t: block.edges[t].data["w"] for t in ("toward", "loop")}
    inputs = block.srcdata["x"], weights, {"back": block.edges["back"].data["context"]}
    expected = conv(block, *inputs)
    torch.testing.assert_close(compile_counting(conv)[0](block.tensors(), *inputs), expected)
    torch.testing.assert_close(torch.compile(conv, backend="eager")(block, *inputs), expected)


def test_compiled_code_still_refuses_a_node_without_in_edges(compile_counting):
    compiled, _ = compile_counting(cs.nn.GraphConv(2, 2))
    with pytest.raises(RuntimeError, match="no in-edges"):
        compiled(cs.graph(([0, 0], [1, 1])).tensors(), torch.ones(2, 2))


@pytest.mark.parametrize("name", ["SAGEConv pool", "GraphConv", "GATConv", "RelGraphConv bdd"])
def test_a_layer_that_is_exported_on_one_lonely_seed_serves_all_batches(name):
    case = CASES[name]
    model, batches = case.model(g := case.graph()), batches_of(g)
    program = cs.nn.export(model, *case.inputs(batches[3])).module()
    for block in batches:
        found = program(*cs.nn.flat_inputs(*case.inputs(block)))
        torch.testing.assert_close(found, model(*case.inputs(block, as_tensors=False)))


def test_what_cannot_be_exported_says_why():
    g = with_features(awkward_graph())
    with pytest.raises(cs.SamplingError, match="no LSTM"):
        cs.nn.export(cs.nn.SAGEConv(4, 2, "lstm"), g.tensors(), g.ndata["x"])
    with pytest.raises(cs.SamplingError, match=r"not a Graph. Give block.tensors"):
        cs.nn.export(cs.nn.SAGEConv(4, 2, "mean"), g, g.ndata["x"])


class TwoLayers(torch.nn.Module):
    def __init__(self, g):
        super().__init__()
        self.first = cs.nn.RelationalConv(g, 4, 6, edge_feats={"back": 3})
        self.second = cs.nn.RelationalConv(g, 6, 4, "attention", num_heads=2)

    def forward(self, blocks, x):
        h = self.first(blocks[0], x, "w", "context")
        return tuple(self.second(blocks[1], {t: rows.tanh() for t, rows in h.items()}).values())


SERVER = """
import sys
sys.modules["cugraph_sampling"] = None  # so that importing it fails
import onnxruntime, torch

program = torch.export.load("model.pt2").module()
session = onnxruntime.InferenceSession("model.onnx")
results = []
for flat in torch.load("batches.pt"):
    feed = {given.name: x.numpy() for given, x in zip(session.get_inputs(), flat, strict=True)}
    results.append([list(program(*flat)), list(map(torch.from_numpy, session.run(None, feed)))])
torch.save(results, "results.pt")
"""


def test_two_layers_run_exported_and_in_onnx_runtime_without_this_package(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.chdir(tmp_path)
    g, sampler = with_features(awkward_typed_graph()), cs.NeighborSampler([3, 3], random_state=0)
    model = TwoLayers(g).eval()
    # The second has no "a" node and no edge, and the third no edge of the type "toward".
    seeds = {"b": [0]}, {"b": [5]}, {"a": [8]}, {"a": [0, 1, 0, 2], "b": range(6)}, {"a": [3]}
    batches = [sampler.sample(g, own)[2] for own in seeds]
    assert batches[1][0].num_src_nodes("a") == batches[1][0].num_edges() == 0

    def inputs(blocks, order):
        x = {t: blocks[0].srcnodes[t].data["x"] for t in order}
        return [block.tensors(["w", "context"]) for block in blocks], x

    program = cs.nn.export(model, *inputs(batches[0], "ab"))
    torch.export.save(program, "model.pt2")
    torch.onnx.export(program, f="model.onnx", verbose=False)
    torch.save([cs.nn.flat_inputs(*inputs(blocks, "ba")) for blocks in batches], "batches.pt")
    done = python("-c", SERVER)

    assert done.returncode == 0, done.stderr
    expected = [[tensors_in(model(blocks, "x"))] * 2 for blocks in batches]
    torch.testing.assert_close(torch.load("results.pt"), expected)
