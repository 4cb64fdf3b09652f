"""Moves a ball of points onto a ring, by the gradient of a Chamfer loss."""

import relspace
import torch

torch.manual_seed(0)
angles = 2 * torch.pi * torch.rand(2000)
ring = torch.stack([angles.cos(), angles.sin(), 0.05 * torch.randn(2000)], dim=1)
points = (0.3 * torch.randn(1000, 3)).requires_grad_()

optimizer = torch.optim.Adam([points], lr=0.02)
for step in range(201):
    optimizer.zero_grad()
    loss = relspace.distances(points, ring, reduce="chamfer", squared=True).mean()
    loss.backward()
    optimizer.step()
    if step % 50 == 0:
        print(f"step {step}: loss {loss.item():.5f}")
