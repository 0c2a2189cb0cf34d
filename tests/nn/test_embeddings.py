"""`HeteroEmbedding`."""

import torch

import cugraph_sampling as cs


def test_a_sparse_gradient_holds_the_rows_that_were_read_and_equals_the_dense_one():
    counts, ids = {"user": 1000, "item": 5}, {"user": [7, 3, 7], "item": []}
    dense, sparse = (cs.nn.HeteroEmbedding(counts, 4, sparse=flag) for flag in (False, True))
    sparse.load_state_dict(dense.state_dict())
    for layer in dense, sparse:
        rows = layer({name: torch.tensor(own, dtype=torch.long) for name, own in ids.items()})
        sum(own.square().sum() for own in rows.values()).backward()
    assert sparse.weight["user"].grad.coalesce().indices().tolist() == [[3, 7]]
    for name in counts:
        torch.testing.assert_close(sparse.weight[name].grad.to_dense(), dense.weight[name].grad)

    torch.optim.SparseAdam(sparse.parameters()).step()
    moved = (sparse.weight["user"] != dense.weight["user"]).any(1)
    assert moved.nonzero().flatten().tolist() == [3, 7]
