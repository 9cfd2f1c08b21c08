"""The units that make up an H.264 or HEVC packet."""

from av.video.codeccontext import VideoCodecContext

START_CODE = b"\0\0\1"
# For each codec: the header byte that sizes each unit's length field, and the first bytes of pictures and of IDRs.
NAL_CODECS = {
    "h264": (4, {byte for byte in range(256) if 1 <= byte & 31 <= 5}, {byte for byte in range(256) if byte & 31 == 5}),
    "hevc": (21, set(range(64)), set(range(38, 42))),
}


class NalFormat:
    def __init__(self, decoder: VideoCodecContext) -> None:
        size_at, self.picture_headers, self._idr_headers = NAL_CODECS[decoder.name]
        header = decoder.extradata or b""
        self._length_bytes = (header[size_at] & 3) + 1 if header[:1] == b"\1" and len(header) > size_at else 0

    def units(self, data: bytes) -> list[bytes] | None:
        """None if their lengths do not add up to the packet."""
        if not self._length_bytes or data.startswith(b"\0" + START_CODE):
            return data.split(START_CODE)
        units, end = [], 0
        while (start := end + self._length_bytes) < len(data):
            end = start + int.from_bytes(data[end:start])
            if not start < end <= len(data):
                return None
            units.append(data[start:end])
        return units

    def is_idr(self, data: bytes) -> bool:
        """After any other kind of keyframe, frames may still be built from those before it."""
        return any(unit and unit[0] in self._idr_headers for unit in self.units(data) or ())
