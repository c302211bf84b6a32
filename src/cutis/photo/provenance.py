"""The notice by which cutis marks its simulated pictures, and knows them again.

It is metadata. A mark in the pixels would change skin that a simulation promises to leave alone.
"""

from html import escape
from typing import Any

from PIL import ExifTags, Image

# Pictures from every release hold these words, so they must not change.
NOTICE = "Simulation made by cutis, not a photograph of a result."

_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description><rdf:Alt>
<rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:description></rdf:Description></rdf:RDF></x:xmpmeta>"""


def xmp_packet(description: str) -> bytes:
    """A description as XMP, which every format can hold, so an editor can keep it from one to another."""
    return _XMP.format(escape(description)).encode()


def is_simulated(info: dict[Any, Any], exif: Image.Exif) -> bool:
    """Whether any text in a file's metadata holds the notice. Editors move a description between fields."""
    return any(
        NOTICE in text if isinstance(text, str) else NOTICE.encode() in text
        for text in (*info.values(), exif.get(ExifTags.Base.ImageDescription))
        if isinstance(text, str | bytes)
    )
