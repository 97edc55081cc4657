"""Resize, Upsample, the grid and region operators, and NonMaxSuppression."""

import numpy as np
import pytest

from harness import REFERENCE, UNRANKED, Const, Model, node, op, rand

INF, NAN = np.inf, np.nan


def float32(x):
    return np.asarray(x, np.float32)


def resize(x, scales=None, sizes=None, roi=None, **attributes):
    lists = [None if each is None else Const(each) for each in (roi, scales, sizes)]
    return op("Resize", x, *lists, **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_keeps_a_channels_last_image_in_one_step(mode):
    nodes = [
        node("Transpose", "x", "image", perm=[0, 3, 1, 2]),
        node("Resize", ["image", "", "scales"], "large", mode=mode),
        node("Transpose", "large", "y", perm=[0, 2, 3, 1]),
    ]
    model = Model(nodes, {"x": rand(2, 4, 5, 19), "scales": Const([1.0, 1, 2, 2])})
    assert len(model.check(REFERENCE).kernels()) == 1


@pytest.mark.parametrize(
    "transformation",
    ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"],
)
def test_resize_grows_and_shrinks_any_axes(transformation):
    attributes = {"mode": "cubic", "coordinate_transformation_mode": transformation}
    resize(rand(3, 7, 2, 9), [1.5, 0.625, 1, 0.75], **attributes).check(REFERENCE)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("exclude_outside", [0, 1])
def test_resize_antialiases(mode, exclude_outside):
    attributes = {"mode": mode, "antialias": 1, "exclude_outside": exclude_outside}
    resize(rand(23, 17, 2), sizes=[5, 1, 3], **attributes).check(REFERENCE)


@pytest.mark.parametrize(
    ("nearest_mode", "expected"),
    [
        ("round_prefer_floor", [1, 4, 8, 11, 14, 18]),
        ("round_prefer_ceil", [1, 5, 8, 11, 15, 18]),
        ("floor", [1, 4, 7, 11, 14, 17]),
        ("ceil", [2, 5, 8, 12, 15, 18]),
    ],
)
def test_resize_breaks_exact_ties(nearest_mode, expected):
    resize(np.arange(20), sizes=[6], nearest_mode=nearest_mode).check(expected)
    resize(np.arange(20), [0.3], nearest_mode=nearest_mode).check(expected)


def test_a_scale_means_the_fraction_that_rounds_to_it():
    attributes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    resize(np.arange(9), [1 / 3], **attributes).check([0, 3, 6])
    assert resize(rand(10), [0.7]).shapes()["y0"] == [7]


@pytest.mark.parametrize(("policy", "shape"), [("not_larger", [2, 3, 5]), ("not_smaller", [2, 5, 8])])
def test_resize_keeps_the_aspect_ratio(policy, shape):
    model = resize(rand(2, 4, 6), sizes=[5, 5], axes=[2, 1], mode="linear", keep_aspect_ratio_policy=policy)
    assert model.check(REFERENCE).shapes()["y0"] == shape


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_crop_and_resize_extrapolates_and_flips(mode):
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    resize(rand(5, 6), sizes=[7, 6], roi=[-0.3, 1.2, 1.4, 0.15], mode=mode, **attributes).check(REFERENCE)
    resize(rand(2), sizes=[2], roi=[NAN, INF], mode=mode, **attributes).check([9.0, 9])


@pytest.mark.parametrize(
    ("x", "mode", "expected"),
    [
        (np.array(["a", "b"]), "nearest", ["a", "a", "b", "b"]),
        (np.int64([2**62 + 1, -1]), "nearest", [2**62 + 1] * 2 + [-1] * 2),
        (np.uint8([0, 255]), "cubic", [0, 58, 197, 255]),
        (np.int32([-(2**31), 2**31 - 1]), "linear", [-(2**31), -(2**30), 2**30 - 1, 2**31 - 1]),
        (np.int16([-32768, 32767]), "cubic", [-32768, -17920, 17919, 32767]),
        (np.complex64([0, 4 + 8j]), "linear", [0, 1 + 2j, 3 + 6j, 4 + 8j]),
        (np.float16([0, 4]), "linear", [0, 1, 3, 4]),
        (np.float64([1, 1 + 4e-12]), "linear", [1, 1 + 1e-12, 1 + 3e-12, 1 + 4e-12]),
        (np.float32([1, INF]), "linear", [1, INF, INF, INF]),
    ],
)
def test_resize_of_each_kind_of_element(x, mode, expected):
    resize(x, [2.0], mode=mode).check(np.array(expected, x.dtype), rtol=1e-15, atol=0)


def test_resize_takes_empty_lists_as_left_out_and_follows_its_sizes():
    model = op("Resize", rand(2, 3), rand(0), rand(0), [4, 5], mode="linear", opset=11)
    model.check(sets=[{"x3": [2, 2]}, ({"x3": [0, 3]}, [rand(0, 3)])])


def test_resize_never_makes_more_than_its_input_or_output():
    resize(np.ones((1, 10**5), np.float32), sizes=[10**5, 1], mode="linear").check(
        np.ones((10**5, 1), np.float32)
    )


def test_the_early_opsets_are_asymmetric():
    x, expected = float32([[[[0, 2]]]]), float32([[[[0, 1, 2, 2]]]])
    op("Upsample", x, height_scale=1.0, width_scale=2.0, mode="bilinear", opset=1).check(expected)
    op("Upsample", x, scales=[1.0, 1.0, 1.0, 2.0], mode="linear", opset=7).check(expected)
    op("Upsample", x, [1.0, 1, 2, 1.5], opset=9).check()
    op("Resize", rand(5, 4), [0.6, 1.7], opset=10).check()


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_grid_sample_far_outside_the_image(mode, padding_mode):
    x, grid = rand(2, 5, 3, 4), rand(2, 6, 7, 2, low=-4, high=4)
    align_corners = int(mode == "linear")
    op("GridSample", x, grid, mode=mode, padding_mode=padding_mode, align_corners=align_corners).check(
        atol=1e-5
    )


@pytest.mark.parametrize("sizes", [(5,), (2, 3, 2)])
def test_grid_sample_of_other_ranks(sizes):
    op("GridSample", rand(1, 2, *sizes), rand(1, *sizes, len(sizes)), mode="cubic").check(
        REFERENCE, atol=1e-5
    )


def test_grid_sample_at_points_that_are_not_finite():
    x, grid = float32([[[1, 2]]]), float32([[[-INF], [1e30], [NAN]]])
    op("GridSample", x, grid, padding_mode="border").check(float32([[[1, 2, NAN]]]))
    op("GridSample", np.array([[["a", "b"]]]), grid, mode="nearest").check(np.array([[["", "", ""]]]))


@pytest.mark.parametrize("size", [[2, 1, 3, 4], [2, 1, 2, 3, 4]])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_affine_grid(size, align_corners):
    op("AffineGrid", rand(2, len(size) - 2, len(size) - 1), size, align_corners=align_corners).check()


@pytest.mark.parametrize(
    ("opset", "mode", "sampling_ratio"), [(10, "avg", 0), (16, "avg", 2), (16, "max", 0)]
)
def test_roi_align_of_regions_that_leave_the_image(opset, mode, sampling_ratio):
    regions = float32([[1, 2, 9, 7], [-9, -7, 30, 21], [3, 3, 3.1, 3.1], [40, 40, 50, 50]])
    attributes = {"mode": mode, "sampling_ratio": sampling_ratio, "output_height": 2, "output_width": 3}
    x = rand(2, 5, 4, 6, high=0.2)
    op("RoiAlign", x, regions, [1, 0, 0, 1], spatial_scale=0.5, opset=opset, **attributes).check()


def test_a_huge_region_costs_no_more_than_the_image():
    model = op("RoiAlign", np.ones((1, 1, 2, 2), np.float32), float32([[0, 0, 2**30, 2**30]]), [0])
    model.check(float32([[[[9 / 2**60]]]]), atol=0)


def test_max_roi_pool():
    regions = float32([[0, 1, 1, 8, 6], [1, -4, -4, 3, 30], [1, 40, 40, 50, 50], [0, 5, 5, 2, 2]])
    op("MaxRoiPool", rand(2, 3, 5, 6), regions, pooled_shape=[2, 3], spatial_scale=0.5).check()


@pytest.mark.parametrize(("center_point_box", "threshold"), [(0, 0.0), (0, 0.6), (1, 0.2)])
def test_non_max_suppression_of_many_boxes(center_point_box, threshold):
    centres, sizes = rand(2, 900, 2, low=-20, high=20), rand(2, 900, 2, low=0.5, high=6, seed=1)
    boxes = np.concatenate([centres, sizes if center_point_box else centres - sizes], 2)
    scores = rand(2, 2, 900).round(1)
    op(
        "NonMaxSuppression", boxes, scores, [2**62], [threshold], [-0.5], center_point_box=center_point_box
    ).check()


def test_non_max_suppression_of_boxes_with_one_centre():
    radii = float32(1.2 ** np.arange(150))[None, :, None]
    op("NonMaxSuppression", radii * float32([-1, -1, 1, 1]), rand(1, 1, 150), [150], [0.8]).check()


def test_non_max_suppression_selects_nothing_by_default():
    op("NonMaxSuppression", rand(1, 3, 4), rand(1, 1, 3)).check(np.zeros((0, 3), np.int64))
    op("NonMaxSuppression", rand(1, 0, 4), rand(1, 2, 0), [5]).check(np.zeros((0, 3), np.int64))


IMAGE = rand(1, 1, 2, 2)


@pytest.mark.parametrize(
    ("model", "fragment"),
    [
        (resize(rand(2)), "either scales or sizes"),
        (resize(rand(2), [2.0], [4]), "both scales and sizes"),
        (resize(rand(2), [2.0, 2.0]), "rank"),
        (resize(rand(2), [NAN]), "a scale is"),
        (resize(rand(2), [1e30]), "too large"),
        (resize(rand(2), sizes=[-1]), "a size is -1"),
        (resize(rand(0), sizes=[2]), "axis 0 is empty"),
        (resize(rand(2, 2), sizes=[2, 2], axes=[0, -2]), "given twice"),
        (resize(np.array(["a"]), [2.0], mode="linear"), "strings"),
        (op("Upsample", rand(2), [0.5], opset=9), "at least 1"),
        (op("GridSample", IMAGE, rand(1, 2, 2, 3)), "must be 2"),
        (op("GridSample", rand(1, 1, 0, 2), rand(1, 2, 2, 2)), "empty"),
        (op("AffineGrid", rand(1, 2, 3), [2, 1, 2, 2]), "must be 2"),
        (op("RoiAlign", IMAGE, rand(1, 4), [1]), "out of range"),
        (op("RoiAlign", IMAGE, float32([[0, 0, NAN, 1]]), [0]), "outside the range"),
        (op("RoiAlign", IMAGE, rand(1, 4), [0], sampling_ratio=10**9), "sampling_ratio"),
        (op("MaxRoiPool", IMAGE, float32([[-1, 0, 0, 1, 1]]), pooled_shape=[1, 1]), "out of range"),
        (op("MaxRoiPool", IMAGE, rand(1, 5), pooled_shape=[0, 1]), "at least one"),
        (op("NonMaxSuppression", rand(1, 2, 4), rand(1, 1, 2), [1], [1.5]), "iou_threshold is 1.5"),
    ],
)
def test_refusals(model, fragment):
    model.refuses(fragment)


def test_shapes_are_symbolic():
    assert resize(IMAGE, [1.0, 1, 2, 1 / 3], dims="N,C,H,W").shapes()["y0"] == ["N", "C", "2*H", "W/3"]
    assert resize(IMAGE, sizes=[1, 1, 5, 6], dims=UNRANKED).shapes()["x0"] == [None] * 4
    shapes = op("GridSample", IMAGE, rand(1, 1, 1, 2), dims={"x0": "?,C,?,?", "x1": "N,H,W,?"}).shapes()
    assert (shapes["x1"], shapes["y0"]) == (["N", "H", "W", 2], ["N", "C", "H", "W"])
    assert op("NonMaxSuppression", rand(1, 2, 4), rand(1, 1, 2)).shapes()["y0"] == [None, 3]


@pytest.mark.parametrize(("rounding", "second"), [("round_prefer_ceil", 5), ("round_prefer_floor", 4)])
def test_a_tie_between_aligned_corners_is_exact(rounding, second):
    """The second position comes from 6 / (7/3 - 1) = 4.5."""
    attributes = {"coordinate_transformation_mode": "align_corners", "nearest_mode": rounding}
    op("Resize", np.arange(7, dtype=np.float32), None, [1 / 3], **attributes).check(np.float32([0, second]))
