import io

import numpy as np
import pyxdf
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tdlab.store.xdf.writer import NUMBER_FORMATS, XdfWriter


def header(kind, channels):
    return (
        f"<info><name>Gerät</name><channel_format>{kind}</channel_format>"
        f"<channel_count>{channels}</channel_count><nominal_srate>0</nominal_srate></info>"
    )


def written(kind, values, chunks=1):
    file, stamps = io.BytesIO(), 100 + np.arange(len(values)) / 3
    writer = XdfWriter(file)
    number = writer.add_stream(header(kind, len(values[0])))
    for part in np.array_split(np.arange(len(values)), chunks):
        writer.add_samples(number, stamps[part], [values[n] for n in part])
        writer.add_boundary()
    writer.add_clock_offset(number, np.float64(99.5), np.float64(-0.25))
    writer.finish()
    file.seek(0)
    (stream,), _ = pyxdf.load_xdf(file, synchronize_clocks=False, dejitter_timestamps=False)
    assert np.array_equal(stream["time_stamps"], stamps)
    return stream


@given(st.data(), st.sampled_from(sorted(NUMBER_FORMATS)), st.integers(1, 4))
def test_numbers_of_every_format_read_back_unchanged(data, kind, chunks):
    shape = st.tuples(st.integers(1, 300), st.integers(1, 4))
    values = data.draw(arrays(NUMBER_FORMATS[kind], shape))
    assert written(kind, values, chunks)["time_series"].tobytes() == values.tobytes()


@given(st.lists(st.lists(st.text() | st.just("é" * 200), min_size=2, max_size=2), min_size=1))
def test_text_reads_back_unchanged(rows):
    assert written("string", rows)["time_series"] == rows


def test_the_footer_sums_the_stream_up():
    stream = written("int32", np.arange(4).reshape(4, 1), chunks=2)
    footer = stream["footer"]["info"]
    assert (footer["first_timestamp"], footer["last_timestamp"]) == (["100.0"], ["101.0"])
    assert footer["sample_count"] == ["4"]
    assert footer["clock_offsets"][0]["offset"] == [{"time": ["99.5"], "value": ["-0.25"]}]
    assert (stream["clock_times"], stream["clock_values"]) == ([99.5], [-0.25])
