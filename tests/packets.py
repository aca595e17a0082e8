"""XMP as other programs write it."""

from xml.sax.saxutils import escape, quoteattr

from sceneseek.imaging.metadata.xmp import NAMESPACES

KNOWN = NAMESPACES | {"crs": "http://ns.adobe.com/camera-raw-settings/1.0/"}


def packet(properties):
    """On one line. A list becomes a bag, a dictionary a text in several languages, and anything else an attribute."""
    attributes = [f'xmlns:{prefix}="{address}"' for prefix, address in KNOWN.items()]
    elements = []
    for name, value in properties.items():
        if isinstance(value, list):
            items = "".join(f"<rdf:li>{escape(item)}</rdf:li>" for item in value)
            elements.append(f"<{name}><rdf:Bag>{items}</rdf:Bag></{name}>")
        elif isinstance(value, dict):
            items = "".join(f'<rdf:li xml:lang="{code}">{escape(text)}</rdf:li>' for code, text in value.items())
            elements.append(f"<{name}><rdf:Alt>{items}</rdf:Alt></{name}>")
        else:
            attributes.append(f"{name}={quoteattr(str(value))}")
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{KNOWN["rdf"]}">'
        f'<rdf:Description rdf:about="" {" ".join(attributes)}>{"".join(elements)}</rdf:Description>'
        "</rdf:RDF></x:xmpmeta>"
    ).encode()
