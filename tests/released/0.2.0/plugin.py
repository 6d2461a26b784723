"""The plug-in that the recorded workspace's studies name. Its text must not change."""

from sklearn.linear_model import Ridge

import metaxfam_core as mx


@mx.model()
def stiff(seed):
    return Ridge(alpha=30)


@mx.model(version="1")
def loose(seed):
    return Ridge(alpha=0.01)
