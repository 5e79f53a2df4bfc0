"""Frames of a video, by their timestamps. Seconds count from its first picture."""

import math
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any

import av
import numpy as np

from dossel.arrays import Bytes
from dossel.errors import InputError, LimitError
from dossel.imagery.formats import check_size, open_file, reading_file

MAX_SAMPLES = 1_000_000
# FFmpeg would follow a playlist with a video's name to other files, or to the network.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mxf,asf,flv,ogg,dv",
    "protocol_whitelist": "file",
}
_PLAY_SECONDS = 3
"""Up to this far ahead, playing on is quicker than seeking, which restarts at a key frame."""
_SLACK_SECONDS = 1
"""How far a header's length, or the order of timestamps, may be off in a sound file."""


@contextmanager
def _decoding(cause: str) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{cause} ({error.strerror})") from error


class _Player:
    """An open video, and the two frames on either side of the moment last asked for."""

    def __init__(self, path: Path) -> None:
        self.source = path.absolute(), path.stat().st_mtime_ns
        self._open()

    def _open(self) -> None:
        open_file(self.source[0]).close()
        with _decoding("it is cut short, or is not a video of a supported kind"):
            self.container = av.open(self.source[0], options=_OPTIONS)
        stream = self.container.streams.best("video")
        if not (isinstance(stream, av.VideoStream) and stream.codec_context and stream.time_base):
            raise InputError("it holds no video in a codec that is supported")
        check_size((stream.codec_context.height, stream.codec_context.width))
        stream.codec_context.thread_count = 1  # the survey's own threads share out the cores
        self.stream, self._tick, self._start = stream, stream.time_base, stream.start_time or 0
        self.interval = 1 / float(stream.average_rate or stream.guessed_rate or 25)
        self._play(self.container.demux(stream))

    def _play(self, packets: Iterator[av.Packet[Any]]) -> None:
        self._frames = (frame for packet in packets for frame in self.stream.decode(packet))
        self._kept: deque[tuple[float, av.VideoFrame]] = deque(maxlen=2)

    def _seconds(self, item: av.Packet[Any] | av.VideoFrame) -> float | None:
        stamp = item.dts if item.pts is None else item.pts
        return None if stamp is None else float((stamp - self._start) * self._tick)

    @property
    def time(self) -> float:
        return self._kept[-1][0] if self._kept else -self.interval

    def is_near(self, seconds: float) -> bool:
        return (self._kept[0][0] if self._kept else 0) <= seconds <= self.time + _PLAY_SECONDS

    def _seek(self, seconds: float) -> bool:
        """Play from a key frame at `seconds` or before. Some containers overshoot, or fail."""
        back = 0.0
        while back < seconds:
            with suppress(av.FFmpegError):
                target = self._start + int((seconds - back) / self._tick)
                self.container.seek(target, stream=self.stream)
                packets = dropwhile(lambda p: not p.is_keyframe, self.container.demux(self.stream))
                if (key := next(packets, None)) is not None and (
                    (at := self._seconds(key)) is not None and at <= seconds
                ):
                    self._play(chain([key], packets))
                    return True
            back = back * 2 or 1.0
        return False

    def frame_at(self, seconds: float) -> av.VideoFrame:
        if not self.is_near(seconds) and not self._seek(seconds):
            self._open()
        while not self._kept or self.time < seconds - 1e-3:
            if (frame := next(self._frames, None)) is None:
                if self._kept and seconds - self.time <= self.interval:
                    break
                raise InputError(f"the video is damaged or ends before {seconds:g} s")
            at = self._seconds(frame)
            self._kept.append((self.time + self.interval if at is None else at, frame))
        frame = min(self._kept, key=lambda kept: abs(kept[0] - seconds))[1]
        if frame.is_corrupt:
            raise InputError(f"the video is damaged at {seconds:g} s")
        return frame

    def length(self) -> float:
        """When the last picture is shown; or, in a file that is cut short, was to be."""
        container, origin = self.container, float(self._start * self._tick)
        # These two state when they end, and the others how long they last.
        is_end = container.format.name.startswith(("matroska", "flv"))
        start = 0 if is_end else container.start_time or 0
        claimed = (start + (container.duration or 0)) / av.time_base - origin
        least = claimed - max(_SLACK_SECONDS, self.interval)
        if container.format.flags & av.format.Flags.ts_discont.value:
            least = -math.inf  # a broadcast stream has no index, and its clock may jump
        elif self._seek(least):
            last, end = self._scan()
            if last >= 0 and end >= least:
                return last
        self._open()
        last, end = self._scan()
        if last < -self.interval:
            raise InputError("the video is cut short: it holds no picture")
        return max(last if end >= least else claimed - self.interval, 0)

    def _scan(self) -> tuple[float, float]:
        """Read on without decoding: the time of the last picture, and when all tracks end."""
        last = end = -math.inf
        origin = float(self._start * self._tick)
        with suppress(av.FFmpegError):
            for packet in self.container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is None or packet.is_discard or not packet.time_base:
                    continue
                at = float(stamp * packet.time_base) - origin
                end = max(end, at + float((packet.duration or 0) * packet.time_base))
                if packet.stream_index == self.stream.index:
                    if at < last - max(_SLACK_SECONDS, 16 * self.interval):
                        raise InputError(
                            "its clock starts again midway; mend it with "
                            "`ffmpeg -i FILE -c copy FILE.mp4`"
                        )
                    last = max(last, at)
        return last, end


_idle: deque[_Player] = deque(maxlen=2)
_lock = threading.Lock()


def sample_times(path: Path, every: float) -> list[float]:
    """0, `every`, and so on to the last frame, never two in one frame. Empty if unreadable."""
    try:
        with reading_file(path), _decoding("it is damaged"):
            player = _Player(path)
            length = player.length()
    except InputError:
        return []
    player.container.close()
    every = max(every, player.interval)
    count = int((length + 1e-3) / every) + 1
    if count > MAX_SAMPLES:
        raise LimitError(f"{path} would give over {MAX_SAMPLES:,} frames; raise --every.")
    return [round(index * every, 3) for index in range(count)]


def read_moment(path: Path, seconds: float) -> Bytes:
    """The upright RGB frame nearest to `seconds`. Its cost does not grow with `seconds`."""
    with _decoding(f"the video is damaged at {seconds:g} s"):
        if not seconds:  # a video that cannot be sampled is this one frame, which must say why
            _Player(path).length()
        player = _take_player(path, seconds)
        frame = player.frame_at(seconds)
        width = round(frame.width * (player.stream.sample_aspect_ratio or 1))
        check_size((frame.height, width))
        pixels = frame.to_ndarray(format="rgb24", width=width, height=frame.height, threads=1)
    upright = np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)
    with _lock:
        _idle.append(player)
    return upright


def _take_player(path: Path, seconds: float) -> _Player:
    source = path.absolute(), path.stat().st_mtime_ns
    with _lock:
        if players := [player for player in _idle if player.source == source]:
            best = max(players, key=lambda player: (player.is_near(seconds), player.time))
            _idle.remove(best)
            return best
    return _Player(path)
