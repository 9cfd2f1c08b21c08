"""Nearest neighbours with torch, for a GPU that faiss cannot use."""

import torch

from castline_kernels.devices import Array, Device
from castline_kernels.neighbours import row_blocks


def nearest(queries: Array, points: Array, count: int, device: Device) -> tuple[Array, Array]:
    rows, columns = (torch.tensor(array, dtype=torch.float32, device=str(device)) for array in (queries, points))
    blocks = [(rows[block] @ columns.T).topk(count) for block in row_blocks(len(rows), len(columns))]
    products, which = (torch.cat(part).cpu().numpy() for part in zip(*blocks, strict=True))
    return products, which
