"""From an array of images and a PyTorch network to a table for a paper.

It turns handwritten digits to ten angles, and judges the criteria under three model classes.
"""

import numpy as np
import torch
from scipy.ndimage import rotate
from sklearn.datasets import load_digits
from torch import nn

import metaxfam_core as mx


class SmallNet:
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, images: np.ndarray, labels: np.ndarray) -> None:
        torch.manual_seed(self.seed)
        x, y = channels_first(images), torch.as_tensor(labels)
        layers = nn.Conv2d(x.shape[1], 16, 3), nn.ReLU(), nn.Flatten()
        self.net = nn.Sequential(*layers, nn.LazyLinear(int(y.max()) + 1))
        optimizer = torch.optim.Adam(self.net.parameters(), 0.01)
        for _ in range(10):
            for batch in torch.randperm(len(y)).split(64):
                optimizer.zero_grad()
                nn.functional.cross_entropy(self.net(x[batch]), y[batch]).backward()
                optimizer.step()

    def predict(self, images: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return np.asarray(self.net(channels_first(images)).argmax(dim=1).numpy())


def channels_first(images: np.ndarray) -> torch.Tensor:
    """From (rows, height, width), with or without colours."""
    tensor = torch.as_tensor(images, dtype=torch.float32)
    return tensor.reshape(*tensor.shape[:3], -1).permute(0, 3, 1, 2)


@mx.model(label="Small net", images=True, classes=True, version="1")
def small_net(seed: int) -> SmallNet:
    return SmallNet(seed)


if __name__ == "__main__":
    digits = load_digits()
    angles = np.arange(len(digits.images)) % 10 * 15
    pairs = zip(digits.images / 16, angles, strict=True)
    images = [rotate(image, angle, reshape=False, order=1) for image, angle in pairs]
    mx.import_arrays(images, digits.target, angles, "turned", True, images=True, classes=True)
    study = {"dataset": "turned", "models": ["ridge", "knn", "small_net"], "budgets": [2]}
    mx.run(study)
    verdicts = mx.results(study, "verdicts", score="each_family")
    print(mx.format_table(verdicts[["criterion", "verdict", "rho", "low", "high"]], "latex"))
