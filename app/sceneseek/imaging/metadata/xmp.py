"""Reads and changes the properties of an XMP packet, and leaves all else in it as it is."""

import functools
from collections.abc import Iterable, Iterator, Mapping

from lxml import etree

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "exifEX": "http://cipa.jp/exif/1.0/",
    "aux": "http://ns.adobe.com/exif/1.0/aux/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "xmpDM": "http://ns.adobe.com/xmp/1.0/DynamicMedia/",
}
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}"/></x:xmpmeta>'.encode()


class Packet:
    """An XMP document, with properties named as in `dc:subject`. Damage or declared entities raise ValueError."""

    def __init__(self, data: bytes = EMPTY) -> None:
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)
        try:
            self._tree = etree.fromstring(data.lstrip(), parser).getroottree()
        except etree.XMLSyntaxError as error:
            raise ValueError(f"it is not well-formed XML: {error.msg}") from None
        rdf = next(self._tree.iter(_name("rdf:RDF")), None)
        if rdf is None or self._tree.docinfo.doctype:
            raise ValueError("it is not XMP, which has an RDF element and no document type")
        self._rdf = rdf

    def __bytes__(self) -> bytes:
        """Write one element on each line, since darktable misses the items of a list that is not indented."""
        etree.indent(self._tree, space=" ")
        return etree.tostring(self._tree, encoding="UTF-8", xml_declaration=False) + b"\n"

    def has(self, name: str) -> bool:
        return bool(self._elements(name)) or any(_name(name) in each.attrib for each in self._descriptions())

    def values(self, name: str) -> list[str]:
        """Read a property's value, or the items of its array, with the default language first."""
        texts = [description.get(_name(name)) for description in self._descriptions()]
        for element in self._elements(name):
            items = sorted(element.iter(_name("rdf:li")), key=lambda item: item.get(LANGUAGE) != "x-default")
            texts += (item.text for item in items or [element])
        return [text.strip() for text in texts if text and text.strip()]

    def set(self, name: str, value: str | None) -> None:
        self._remove(name)
        if value is not None:
            self._add(name).text = value

    def add_items(self, name: str, texts: Iterable[str], ordered: bool = False) -> None:
        """Append to an array, or make a bag. With `ordered` it becomes a sequence."""
        array = self._array(name)
        if ordered:
            array.tag = _name("rdf:Seq")
        for text in texts:
            etree.SubElement(array, _name("rdf:li")).text = text

    def replace_items(self, name: str, replacements: Mapping[str, str | None]) -> None:
        """Give some items of an array another text, or with None remove them."""
        self._array(name)
        for item in self._items(name):
            text = (item.text or "").strip()
            if replacements.get(text):
                item.text = replacements[text]
            elif text in replacements:
                next(item.iterancestors()).remove(item)

    def set_text(self, name: str, text: str | None) -> None:
        """Replace the default language's text and any copy of it under a language's name, and keep its translations."""
        items = self._items(name)
        if text is None or not items:
            self._remove(name)
        if text is None:
            return
        items = items or [etree.SubElement(etree.SubElement(self._add(name), _name("rdf:Alt")), _name("rdf:li"))]
        default = min(items, key=lambda item: item.get(LANGUAGE) != "x-default")
        default.set(LANGUAGE, "x-default")
        for item in [item for item in items if item.text == default.text]:
            item.text = text

    def _items(self, name: str) -> list[etree._Element]:
        return [item for element in self._elements(name) for item in element.iter(_name("rdf:li"))]

    def _array(self, name: str) -> etree._Element:
        """Find the property's array. One that is absent, or is a single value, becomes a bag."""
        for element in self._elements(name):
            for array in element.iter(_name("rdf:Bag"), _name("rdf:Seq"), _name("rdf:Alt")):
                return array
        texts = self.values(name)
        self._remove(name)
        bag = etree.SubElement(self._add(name), _name("rdf:Bag"))
        for text in texts:
            etree.SubElement(bag, _name("rdf:li")).text = text
        return bag

    def _descriptions(self) -> Iterator[etree._Element]:
        return self._rdf.iterchildren(_name("rdf:Description"))

    def _elements(self, name: str) -> list[etree._Element]:
        return [element for description in self._descriptions() for element in description.iterchildren(_name(name))]

    def _remove(self, name: str) -> None:
        for description in self._descriptions():
            description.attrib.pop(_name(name), None)
            for element in description.findall(_name(name)):
                description.remove(element)

    def _add(self, name: str) -> etree._Element:
        description = next(self._descriptions(), None)
        prefix = name.partition(":")[0]
        if description is None:
            description = etree.SubElement(self._rdf, _name("rdf:Description"), {_name("rdf:about"): ""})
        return etree.SubElement(description, _name(name), nsmap={prefix: NAMESPACES[prefix]})


@functools.cache
def _name(prefixed: str) -> str:
    prefix, _, local = prefixed.partition(":")
    return f"{{{NAMESPACES[prefix]}}}{local}"
