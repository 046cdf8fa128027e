"""One person's single-trial voltages, and their MNE files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tdlab.store.session import Session
from tdlab.task.design import task_of

from ...contrasts import KEPT
from ..align import align
from ..clean.person import check_enough_is_kept, clean_person
from ..read import settings_of, source_files
from ..read.recording import Recording
from ..read.vendors import RawSource
from ..settings import ErpSettings
from .cache import Measured, PersonFiles, fingerprint
from .fif import write_epochs, write_evokeds


def measure_person(session: Session, settings: ErpSettings, files: PersonFiles) -> Measured:
    """Clean and measure, and write the MNE files. A `TdlabError` says why that cannot be done."""
    task, erp, eeg = task_of(session), settings.erp, settings_of(session, settings.eeg)
    # Before the work, so that a recording which is still growing counts as changed next time.
    key = fingerprint(session, settings)
    alignment = align(session, eeg)
    if _reads_other_files(alignment.recordings, source_files(session.folder, eeg)):
        key += " and files that are not watched"
    rows, cut_rows, epochs, info, quality = clean_person(session, alignment, erp)
    check_enough_is_kept(quality, erp)

    at_sites = np.full((len(rows), len(erp.sites), len(erp.times)), np.nan, np.float32)
    at_sites[cut_rows] = epochs[:, [quality.channels.index(site) for site in erp.sites]]
    at_sites[rows.status != KEPT] = np.nan
    rows[list(erp.sites)] = at_sites[:, :, erp.in_window].mean(axis=2, dtype=float)
    rows["simulated"] = quality.simulated
    write_epochs(files.epochs, epochs, rows.loc[cut_rows], task, info, erp)
    write_evokeds(files.evokeds, epochs, rows.loc[cut_rows], task, info, erp)
    return Measured(rows, at_sites[:, 0].copy(), quality, key)


def _reads_other_files(recordings: Sequence[Recording], watched: Sequence[Path]) -> bool:
    """A header can name a data file anywhere. Such a person is cleaned again on every run."""
    raws = [r.source.raw for r in recordings if isinstance(r.source, RawSource)]
    read = {Path(name).resolve() for raw in raws for name in raw.filenames if name}
    return not read <= {path.resolve() for path in watched}
