"""Reading fMRIPrep's files: a run's timing, confounds and voxels, and masks on its grid."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from tdlab.errors import TdlabError
from tdlab.files import read_text
from tdlab.store.tables import read_table

from ..dataset import RunFiles
from ..steps import N_STATES, Floats

Nifti = Any  # nibabel's Nifti1Image
Mask = NDArray[np.bool_]

CONFOUNDS = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z", "csf", "white_matter")
MAX_VOXELS = 20_000_000  # a grid of 1 mm has 8.5 million
MAX_VOLUMES = 10_000
MAX_SAMPLES = 2_000_000_000  # brain voxels x volumes, 4 bytes each; a usual run has 3% of it
MAX_SIDECAR_BYTES = 10_000_000
SAMPLES_A_READ = 8_000_000


class BoldSidecar(BaseModel):
    """Times in seconds. After slice-timing correction, a volume stands for `StartTime` into it."""

    RepetitionTime: float = Field(ge=0.05, le=10)
    StartTime: float = Field(0, ge=0, le=10)
    Simulated: bool = False


def read_sidecar(path: Path) -> BoldSidecar:
    try:
        return BoldSidecar.model_validate_json(read_text(path, MAX_SIDECAR_BYTES))
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f", {key}" for key in fault["loc"])
        raise TdlabError(f"{path}{place}: {fault['msg']}.") from None


def read_confounds(path: Path, names: Sequence[str], n_volumes: int) -> Floats | None:
    """The named columns, and those that flag volumes before the signal had settled."""
    if not names:
        return None
    names = [name.lower() for name in names]
    table = read_table(path, names)
    if len(table) != n_volumes:
        raise TdlabError(f"{path}: {len(table)} rows, but the run has {n_volumes} volumes.")
    names += [name for name in table.columns if name.startswith("non_steady_state_outlier")]
    confounds = np.array([table.numbers(name) for name in names], dtype=float).T
    confounds[np.isnan(confounds)] = 0  # a derivative has no value at the first volume
    return confounds


@contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error, ImageFileError, HeaderDataError) as error:
        raise TdlabError(f"{path}: not a whole, readable NIfTI image ({error}).") from None


def open_image(path: Path) -> Nifti:
    """Read the header, and leave the voxels on disk."""
    if not path.is_file():
        raise TdlabError(f"{path}: no such file.")
    with _reading(path):
        # Kept open, a compressed file is not unpacked from its start for each stretch of volumes.
        image: Nifti = nibabel.load(path, mmap=False, keep_file_open=True)
    if image.ndim not in (3, 4):
        raise TdlabError(f"{path}: the image has {image.ndim} dimensions, not 3 or 4.")
    if prod(image.shape[:3]) > MAX_VOXELS or prod(image.shape[3:]) > MAX_VOLUMES:
        raise TdlabError(
            f"{path}: the shape {image.shape} is past the limit of {MAX_VOXELS:,} voxels "
            f"and {MAX_VOLUMES:,} volumes."
        )
    return image


def same_grid(a: Nifti, b: Nifti) -> bool:
    return bool(a.shape[:3] == b.shape[:3] and np.allclose(a.affine, b.affine, atol=1e-3))


def read_series(image: Nifti, brain: Nifti) -> NDArray[np.float32]:
    """Volumes x brain voxels, read a few volumes at a time: most of an image is not brain."""
    path, n_volumes = image.get_filename(), image.shape[3]
    voxels = _voxels(brain)
    if len(voxels) * n_volumes > MAX_SAMPLES:
        raise TdlabError(f"{path}: past the limit of {MAX_SAMPLES:,} brain voxels x volumes.")
    series = np.empty((n_volumes, len(voxels)), dtype=np.float32)
    stride = max(1, SAMPLES_A_READ // prod(brain.shape))
    for start in range(0, n_volumes, stride):
        with _reading(path):
            volumes = image.dataobj[..., start : start + stride].T
        block = volumes.reshape(len(volumes), -1).take(voxels, axis=1)
        if not np.isfinite(block).all():
            raise TdlabError(f"{path}: values within the brain mask are missing or infinite.")
        series[start : start + stride] = block
    return series


def image_like(grid: Nifti, volume: NDArray[Any]) -> Nifti:
    return nibabel.Nifti1Image(volume, grid.affine)


def _voxels(brain: Nifti) -> NDArray[np.intp]:
    """The brain's voxels in the order of the file, which is that of a transposed volume."""
    return np.flatnonzero(brain.dataobj.T)


def to_image(values: NDArray[np.float32], brain: Nifti) -> Nifti:
    """Put one value a brain voxel back in its place."""
    volume = np.zeros(brain.shape, dtype=np.float32)
    volume.T.flat[_voxels(brain)] = values
    return image_like(brain, volume)


def common_brain(runs: Sequence[RunFiles]) -> Nifti:
    """The voxels that are in the brain mask of every run."""
    images = [open_image(run.bold) for run in runs]
    for run, image in zip(runs, images, strict=True):
        if image.ndim != 4:
            raise TdlabError(f"{run.bold}: one volume, not a series.")
        if not same_grid(image, images[0]):
            raise TdlabError(f"{run.bold}: not on the voxel grid of {runs[0].bold.name}.")
    inside = np.all([_masks_on_grid(run.brain_mask, images[0])[0] for run in runs], axis=0)
    if not inside.any():
        raise TdlabError(f"{runs[0].brain_mask}: no voxel is in the brain mask of every run.")
    return image_like(images[0], inside.astype(np.uint8))


def components_in(brain: Nifti, files: Sequence[Path]) -> Mask:
    """The component masks as components x brain voxels."""
    components = []
    for file in files:
        for mask in _masks_on_grid(file, brain):
            components.append(mask.T.ravel()[_voxels(brain)])
            if not components[-1].any():
                raise TdlabError(f"{file}: no voxel is in the brain. Is it in the BOLD's space?")
    return np.array(components)


def _masks_on_grid(path: Path, grid: Nifti) -> list[Mask]:
    """The voxels above zero in each volume of a file, moved to `grid` by nearest neighbour."""
    image = open_image(path)
    if prod(image.shape[3:]) > N_STATES:
        raise TdlabError(f"{path}: {image.shape[3]} volumes are too many for a mask file.")
    with _reading(path):
        inside = np.asanyarray(image.dataobj).reshape(*image.shape[:3], -1) > 0
    if not same_grid(image, grid):
        # It takes a second to import, which the report's maps can do without.
        from nilearn.image import resample_img

        binary = image_like(image, inside.astype(np.uint8))
        moved = resample_img(binary, grid.affine, grid.shape[:3], interpolation="nearest")
        inside = np.asanyarray(moved.dataobj) > 0
    return list(np.moveaxis(inside, -1, 0))


def component_files(masks: Sequence[Path]) -> list[Path]:
    """Five masks: as five files, a folder of them in the order of their names, or a 4D file."""
    for path in masks:
        if not path.exists():
            raise TdlabError(
                f"{path}: not found. Name the {N_STATES} component masks with --masks."
            )
    files = [
        file
        for path in masks
        for file in (sorted(path.glob("[!.]*.nii*")) if path.is_dir() else [path])
    ]
    count = sum(prod(open_image(file).shape[3:]) for file in files)
    if count != N_STATES:
        raise TdlabError(
            f"{', '.join(map(str, masks))}: found {count} component masks; the state needs "
            f"{N_STATES}."
        )
    return files


def read_map(path: Path) -> Nifti:
    """A whole 3D image, with its axes turned to run right, forward and up."""
    image = open_image(path)
    with _reading(path):
        return nibabel.as_closest_canonical(image_like(image, image.get_fdata()))
