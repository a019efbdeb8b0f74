import pytest
import torch

from tabrl.engine.masks import packed, unpacked


@pytest.mark.parametrize("actions", [1, 6, 32, 33, 100])
def test_masks_come_back_from_their_bits(actions):
    legal = torch.rand(50, actions, generator=torch.Generator().manual_seed(actions)) < 0.5
    assert unpacked(packed(legal).T[:, None], actions)[:, 0].T.equal(legal)
