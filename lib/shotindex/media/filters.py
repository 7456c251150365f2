"""Running video frames through one of FFmpeg's filters."""

from fractions import Fraction

from av import VideoFrame
from av.filter import Graph


def filter_for(frame: VideoFrame, name: str, arguments: str | None = None) -> Graph:
    """To push frames of this one's size and format into, and to pull the results from."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink")).configure()
    return graph
