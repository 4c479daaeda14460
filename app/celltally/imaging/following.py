"""Marching squares on cells' bitmaps. Pixels that touch at a corner belong together."""

from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.patches import CYTOPLASM, NUCLEUS


@kernel
def follow_borders(
    codes: Array, starts: Array, boxes: Array, passed: Array, corners: Array, rings: Array
) -> tuple[int, int]:
    """Returns the numbers of corners and of rings, even if not all had room.

    `corners` gets rows of x and y. `rings` gets each one's cell, its level (CYTOPLASM for the whole
    cell, or NUCLEUS) and the end of its corners. `passed` is scratch for the largest patch.
    """
    end = count = 0
    for cell in range(len(starts)):
        box, deepest = boxes[cell], CYTOPLASM  # a nucleus that fills its cell gets no ring
        height, width = box[2] - box[0], box[3] - box[1]
        patch = codes[starts[cell] : starts[cell] + height * width]
        for at in range(len(patch)):
            passed[at] = 0
        for code in patch:
            if code == CYTOPLASM:
                deepest = NUCLEUS
                break
        for y in range(height):
            line, before = patch[y * width : (y + 1) * width], 0
            for x in range(width):
                for level in range(before + 1, line[x] + 1):  # every ring has a left edge
                    if level <= deepest and not passed[y * width + x] & level:
                        end = _follow(patch, box, level, y, x, passed, corners, end)
                        if count < len(rings):
                            rings[count, 0], rings[count, 1], rings[count, 2] = cell, level, end
                        count += 1
                before = line[x]
    return end, count


@kernel
def _follow(
    patch: Array, box: Array, level: int, y: int, x: int, passed: Array, corners: Array, end: int
) -> int:
    """Once around, from a pixel's left edge. An edge is its pixel, and the way `out` of it."""
    height, width = box[2] - box[0], box[3] - box[1]
    out_y, out_x, came_y, came_x = 0, -1, 0, 0
    while out_x != -1 or not passed[y * width + x] & level:
        if out_x == -1:
            passed[y * width + x] |= level
        from_y, from_x = 2 * y + out_y, 2 * x + out_x  # the edge's middle, in half pixels
        on_y, on_x = y + out_x, x - out_y
        far_y, far_x = on_y + out_y, on_x + out_x
        if 0 <= far_y < height and 0 <= far_x < width and patch[far_y * width + far_x] >= level:
            y, x, out_y, out_x = far_y, far_x, -out_x, out_y
        elif 0 <= on_y < height and 0 <= on_x < width and patch[on_y * width + on_x] >= level:
            y, x = on_y, on_x
        else:
            out_y, out_x = out_x, -out_y
        step_y, step_x = 2 * y + out_y - from_y, 2 * x + out_x - from_x
        if step_y != came_y or step_x != came_x:
            if end < len(corners):
                corners[end, 0], corners[end, 1] = box[1] + from_x / 2, box[0] + from_y / 2
            end, came_y, came_x = end + 1, step_y, step_x
    return end
