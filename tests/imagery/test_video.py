from fractions import Fraction

import av
import numpy as np
import pytest

from dossel.errors import InputError
from dossel.imagery.frames import find_frames
from dossel.imagery.loader import read_frame

RATE = 25


def save_video(path, codec="libx264", numbers=range(290), rotation=0, **options):
    """A red bar counts the seconds, and a green one the frames within each."""
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, RATE, width=128, height=128, bit_rate=400_000)
        stream.codec_context.gop_size, stream.codec_context.max_b_frames = 40, 2
        if rotation:
            stream.set_display_rotation(rotation)
        for number in numbers:
            pixels = np.full((128, 128, 3), 40, np.uint8)
            pixels[64:, : number // RATE * 4 + 4, 0] = pixels[:32, : number % RATE * 4 + 4, 1] = 230
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def moment_of(frame):
    pixels = read_frame(frame).pixels
    whole, part = (round((row > 135).sum() / 4) - 1 for row in (pixels[99, :, 0], pixels[9, :, 1]))
    return whole + part / RATE


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"movflags": "+frag_keyframe"}),
        ("a.mp4", "libx264", {"movflags": "+frag_keyframe+empty_moov"}),
        ("a.ts", "libx264", {}),
        ("a.MTS", "libx264", {}),
        ("a.mkv", "libx264", {}),
        ("a.mkv", "libx264", {"live": "1"}),
        ("a.mkv", "libx264", {"output_ts_offset": "100"}),
        ("a.flv", "libx264", {}),
        ("a.avi", "mpeg4", {}),
        ("a.mpeg", "mpeg2video", {}),
        ("a.mxf", "mpeg2video", {}),
    ],
)
def test_every_container_is_sampled_by_its_timestamps(tmp_path, name, codec, options):
    frames = find_frames(save_video(tmp_path / name, codec, **options).parent)
    assert [frame.seconds for frame in frames] == [0, 2, 4, 6, 8, 10]
    for frame in frames + frames[::-2]:
        assert moment_of(frame) == pytest.approx(frame.seconds, abs=0.045)


def test_a_clip_trimmed_without_recoding_starts_at_the_cut(tmp_path):
    path = tmp_path / "cut.mp4"
    with av.open(save_video(tmp_path / "a.mp4")) as whole, av.open(path, "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in whole.demux():
            if packet.size:
                shift = int(5 / packet.time_base)
                packet.pts, packet.dts, packet.stream = (
                    packet.pts - shift,
                    packet.dts - shift,
                    stream,
                )
                cut.mux(packet)
    assert [moment_of(frame) for frame in find_frames(path)] == [5, 7, 9, 11]


def test_a_varying_rate_gives_the_nearest_picture(tmp_path):
    numbers = [*range(4 * RATE), *range(4 * RATE, 12 * RATE + 1, 20)]
    for frame in find_frames(save_video(tmp_path / "a.mp4", numbers=numbers))[::-1]:
        assert moment_of(frame) == pytest.approx(frame.seconds, abs=0.41)


def test_a_videos_only_picture_can_be_read_again(tmp_path):
    (frame,) = find_frames(save_video(tmp_path / "a.mp4", "mpeg4", [0]))
    assert moment_of(frame) == moment_of(frame) == 0


def test_a_turned_video_is_shown_upright(tmp_path):
    plain, turned = (save_video(tmp_path / f"{by}.mp4", "mpeg4", [0], by) for by in (0, 90))
    assert np.array_equal(read_frame(turned).pixels, np.rot90(read_frame(plain).pixels))


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
def test_what_lies_past_a_cut_is_listed_and_fails(tmp_path, name, options):
    path = save_video(tmp_path / name, "mpeg4", **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames = find_frames(path)
    assert (len(frames), moment_of(frames[1])) == (6, 2)
    with pytest.raises(InputError, match="damaged"):
        read_frame(frames[-1])


def test_joined_streams_are_refused_and_not_half_examined(tmp_path):
    path = save_video(tmp_path / "a.ts")
    path.write_bytes(path.read_bytes() * 2)
    (frame,) = find_frames(path)
    with pytest.raises(InputError, match="clock starts again"):
        read_frame(frame)
