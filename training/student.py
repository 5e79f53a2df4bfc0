"""The sweep's network: the first stages of MobileNetV4 (Qin et al. 2024), and a small decoder.

It has no global pooling, so a tile with a margin gives the answer of the whole image.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from dossel.networks.sweep import FEATURES, NEUTRAL, OUTPUTS, THIN

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
SPREAD = 57.0


def _layer(inputs: int, outputs: int, side: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, padding=side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Student(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        net = timm.create_model(BACKBONE, pretrained=True)
        self.to4 = nn.Sequential(net.conv_stem, net.bn1, net.blocks[0])
        self.to8, self.to16 = net.blocks[1], net.blocks[2]
        self.top = nn.Sequential(_layer(96, 256), _layer(256, 64))
        self.at8 = nn.Sequential(_layer(128, 64), _layer(64, 64, 3))
        self.features = nn.Conv2d(64, FEATURES, 1)
        self.narrow = _layer(64, 32)
        self.at4 = nn.Sequential(_layer(64, 32), _layer(32, 32, 3))
        self.logits = nn.Conv2d(32, len(OUTPUTS) + 4 * THIN, 1)
        nn.init.constant_(self.logits.bias, -4)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From (n, rows, columns, 3) bytes: logits and fine features by 4, and features by 8."""
        by4 = self.to4(((pixels.float() - NEUTRAL) / SPREAD).permute(0, 3, 1, 2))
        by8 = self.to8(by4)
        by8 = self.at8(torch.cat([by8, _doubled(self.top(self.to16(by8)))], 1))
        by4 = self.at4(torch.cat([by4, _doubled(self.narrow(by8))], 1))
        return self.logits(by4), by4, self.features(by8)


def _doubled(cells: Tensor) -> Tensor:
    return functional.interpolate(cells, scale_factor=2)
