"""Figures from David Mashiah's MetaXFam study (doi:10.5281/zenodo.21597150).

They are shown beside ours, always labelled as published, and never enter a calculation.
"""

from metaxfam_core.study.setting import Setting

CREDIT = "David Mashiah's MetaXFam study (doi:10.5281/zenodo.21597150)"

# MMD's ρ on metaxfam22. The CNN's figure came from 45 subsets and 200 rows a family.
MMD_RHO = {
    Setting("C22", "forest", "raw", 2): 0.54,
    Setting("C22", "forest", "raw", 4): 0.54,
    Setting("C33", "forest", "raw", 2): 0.50,
    Setting("C33", "forest", "raw", 4): 0.54,
    Setting("C11", "forest", "raw", 2): -0.12,
    Setting("C11", "forest", "raw", 4): -0.10,
    Setting("C22", "cnn", "raw", 2): 0.14,
}
FOREST_CNN_AGREEMENT = (0.53, 0.73)
DUPLICATE_SHARE = 0.616
LEAKED_TEST_SHARE = 0.677
