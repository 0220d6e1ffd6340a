"""Documents, made by the libraries that people make them with. XML is added by hand only for what those cannot write.

`word`, `slides`, `workbook` and `pdf` put `say(place)` in every kind of place that their format has.
"""

import base64
import random
from io import BytesIO
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
import xlsxwriter
from docx.oxml import parse_xml
from fpdf import FPDF
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:dgm="http://schemas.openxmlformats.org/drawingml/2006/diagram" '
    f'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:r="{RELATIONSHIPS}"'
)
_NO_RELATIONSHIPS = (
    b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"></Relationships>'
)


def saved(document):
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def as_uri(data, media_type="application/octet-stream"):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def photo(seed=0, size=(60, 40), format_="PNG"):
    file = BytesIO()
    Image.frombytes("RGB", size, random.Random(seed).randbytes(3 * size[0] * size[1])).save(file, format_)
    return file.getvalue()


def parts_of(package):
    with ZipFile(BytesIO(package)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts):
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def relate(parts, source, kind, name, content=None):
    """Adds a part that `source` leads to. With no content, `name` is an address."""
    folder, _, file = source.rpartition("/")
    listing = f"{folder}/_rels/{file}.rels"
    target = f'Target="{name}" TargetMode="External"' if content is None else f'Target="/{name}"'
    listed = parts.get(listing, _NO_RELATIONSHIPS)
    added = f'<Relationship Id="added{len(listed)}" Type="{RELATIONSHIPS}/{kind}" {target}/></Relationships>'
    return parts | {listing: listed.replace(b"</Relationships>", added.encode())} | ({name: content} if content else {})


def plain_pdf(*pages, password=None):
    """Each page is a text, a picture's bytes, or a tuple of those."""
    made = FPDF()
    made.set_font("helvetica")
    for page in pages:
        made.add_page()
        for each in page if isinstance(page, tuple) else (page,):
            if isinstance(each, str):
                made.multi_cell(0, 6, each, new_x="LMARGIN")
            else:
                made.image(BytesIO(each), w=60)
    if password is not None:
        made.set_encryption(owner_password="owner", user_password=password)
    return bytes(made.output())


def raw_pdf(page, *objects, catalog=""):
    """One page. Its dictionary has `page` too, and further objects are numbered from 4."""
    bodies = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>".encode(),
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{page}>>".encode(),
        *(each if isinstance(each, bytes) else each.encode() for each in objects),
    ]
    numbered = b"".join(b"%d 0 obj\n%b\nendobj\n" % pair for pair in enumerate(bodies, 1))
    return b"%PDF-1.7\n" + numbered + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def plain_word(*paragraphs):
    made = docx.Document()
    for each in paragraphs:
        if isinstance(each, bytes):
            made.add_picture(BytesIO(each))
        elif each.startswith("<"):
            made.element.body.insert(-1, parse_xml(f"<w:p {NAMESPACES}>{each}</w:p>"))
        else:
            made.add_paragraph(each)
    return saved(made)


def plain_workbook(**sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for name, cells in sheets.items():
        sheet = made.create_sheet(name)
        for address, value in cells.items():
            sheet[address] = value
    return saved(made)


def runs(text, tag="w:t"):
    """As a program splits a word that is partly bold."""
    prefix = tag.partition(":")[0]
    return "".join(f"<{prefix}:r><{tag}>{escape(piece)}</{tag}></{prefix}:r>" for piece in (text[:2], text[2:]))


def _smart_art(text):
    point = f"<dgm:pt modelId='1'><dgm:t><a:p>{runs(text, 'a:t')}</a:p></dgm:t></dgm:pt>"
    return f"<dgm:dataModel {NAMESPACES}><dgm:ptLst>{point}</dgm:ptLst></dgm:dataModel>".encode()


def word(say):
    made = docx.Document()
    made.core_properties.title = say("title")
    made.add_heading(say("heading"), 2)
    made.sections[0].header.paragraphs[0].text = say("header")
    made.sections[0].footer.paragraphs[0].text = say("footer")
    hidden = made.add_paragraph().add_run(say("hidden text"))
    hidden.font.hidden = True
    made.add_comment(hidden, say("comment"))
    table = made.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = say("merged cell")
    table.cell(1, 1).add_table(1, 1).cell(0, 0).text = say("nested table")
    made.add_picture(BytesIO(photo()))._inline.docPr.set("descr", say("alt text"))
    link = made.part.relate_to(f"https://example.com/{say('address')}", f"{RELATIONSHIPS}/hyperlink", True)
    box = f"<w:txbxContent><w:p>{runs(say('text box'))}</w:p></w:txbxContent>"
    for inside in (
        runs(say("runs")),
        f"<w:ins>{runs(say('insertion'))}</w:ins><w:del>{runs(say('deletion'), 'w:delText')}</w:del>",
        f'<w:hyperlink r:id="{link}">{runs(say("link"))}</w:hyperlink>',
        f"<w:sdt><w:sdtPr><w:alias w:val={quoteattr(say('alias'))}/></w:sdtPr>"
        f"<w:sdtContent>{runs(say('content control'))}</w:sdtContent></w:sdt>",
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>",
        f"<w:r><w:pict><v:textpath string={quoteattr(say('watermark'))}/></w:pict></w:r>",
        f"<m:oMath>{runs(say('equation'), 'm:t')}</m:oMath>",
        runs(f"QUOTE {say('field')}", "w:instrText"),
        f"<w:unheardOf>{escape(say('unknown element'))}</w:unheardOf>",
    ):
        made.element.body.insert(-1, parse_xml(f"<w:p {NAMESPACES}>{inside}</w:p>"))

    parts, main = parts_of(saved(made)), "word/document.xml"
    for kind in ("footnote", "endnote"):
        note = f'<w:{kind}s {NAMESPACES}><w:{kind} w:id="2"><w:p>{runs(say(kind))}</w:p></w:{kind}></w:{kind}s>'
        parts = relate(parts, main, f"{kind}s", f"word/{kind}s.xml", note.encode())
    parts = relate(parts, main, "diagramData", "word/diagrams/data1.xml", _smart_art(say("SmartArt")))
    parts = relate(parts, main, "package", "word/embeddings/a.xlsx", plain_workbook(S={"A1": say("embedded")}))
    parts = relate(parts, main, "aFChunk", "word/chunk.html", f"<p>{say('chunk')}</p>".encode())
    parts = relate(parts, main, "unheardOf", "word/new.xml", f"<new note={quoteattr(say('unknown part'))}/>".encode())
    return zipped(parts | {"stray.txt": say("stray part").encode()})


def slides(say):
    """Whatever is on a slide is on the second, which is hidden."""
    made, box = pptx.Presentation(), (0, 0, 999_999, 999_999)
    made.slides.add_slide(made.slide_layouts[6])
    slide = made.slides.add_slide(made.slide_layouts[5])
    slide.element.set("show", "0")
    slide.shapes.title.text = say("title")
    slide.notes_slide.notes_text_frame.text = say("speaker notes")
    grouped = slide.shapes.add_group_shape().shapes.add_group_shape().shapes.add_textbox(*box)
    paragraph, split = grouped.text_frame.paragraphs[0], say("grouped runs")
    paragraph.add_run().text, paragraph.add_run().text = split[:2], split[2:]
    paragraph.runs[0].hyperlink.address = f"https://example.com/{say('address')}"
    slide.shapes.add_table(1, 2, *box).table.cell(0, 1).text = say("table")
    slide.shapes.add_picture(BytesIO(photo()), 0, 0).element.nvPicPr.cNvPr.set("descr", say("alt text"))
    figures = CategoryChartData()
    figures.categories = [say("category")]
    figures.add_series(say("series"), [7])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, *box, figures).chart
    chart.chart_title.text_frame.text = say("chart title")
    banner = slide.shapes.add_textbox(*box)
    banner.text = say("off the pages: master")
    made.slide_master.shapes.element.append(banner.element)

    parts, name = parts_of(saved(made)), "ppt/slides/slide2.xml"
    comment = f"<p:cmLst {NAMESPACES}><p:cm><p:text>{escape(say('comment'))}</p:text></p:cm></p:cmLst>"
    parts = relate(parts, name, "comments", "ppt/comments/comment1.xml", comment.encode())
    return zipped(relate(parts, name, "diagramData", "ppt/diagrams/data1.xml", _smart_art(say("SmartArt"))))


def workbook(say):
    """Whatever is on a sheet is on the second, which is hidden."""
    file = BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as made:
        made.add_worksheet()
        sheet = made.add_worksheet(say("name"))
        sheet.hide()
        sheet.write("A1", say("cell"))
        split = say("runs")
        sheet.write_rich_string("A2", split[:2], made.add_format({"bold": True}), split[2:])
        sheet.write("A3", say("hidden row"))
        sheet.set_row(2, options={"hidden": True})
        sheet.write("C1", say("hidden column"))
        sheet.set_column("C:C", options={"hidden": True})
        sheet.merge_range("D5:E6", say("merged"))
        sheet.write("XFD9999", say("last cell"))
        sheet.write_formula("B1", f'=LOWER("{say("formula")}")', value=say("saved value"))
        sheet.write_comment("A1", say("comment"))
        sheet.write_url("B2", f"https://example.com/{say('address')}", string=say("link"), tip=say("tooltip"))
        sheet.write("B3", 7, made.add_format({"num_format": f'0 "{say("format")}"'}))
        sheet.set_header(f"&C&B{say('header')}")
        sheet.insert_textbox("F1", say("text box"))
        sheet.insert_image("F9", "a.png", {"image_data": BytesIO(photo()), "description": say("alt text")})
        sheet.data_validation("B4", {"validate": "list", "source": [say("choice")], "input_message": say("prompt")})
        chart = made.add_chart({"type": "pie"})
        chart.add_series({"values": [sheet.name, 2, 1, 2, 1]})
        chart.set_title({"name": say("chart title")})
        sheet.insert_chart("H1", chart)
        made.define_name("Named", f'="{say("off the pages: defined name")}"')
    return file.getvalue()


def pdf(say):
    """Whatever is on a page is on the second."""
    made = FPDF()
    made.set_font("helvetica")
    made.set_title(say("off the pages: title"))
    made.add_page()
    made.add_page()
    made.start_section(say("off the pages: bookmark"))
    made.cell(text=say("text"), link=f"https://example.com/{say('address')}", new_y="NEXT")
    split = say("runs")
    made.cell(text=f"{split[:2]}**{split[2:]}**", markdown=True, new_y="NEXT")
    made.image(BytesIO(photo()), w=60, alt_text=say("alt text"))
    made.text_annotation(10, 200, say("note"))
    made.free_text_annotation(say("free text"), 10, 220, 100, 10)
    made.embed_file(bytes=plain_word(say("off the pages: attached")), basename="a.docx")
    return bytes(made.output())


def form(say):
    """The field's value is its parent's."""
    xfa = f"<data><a>{say('off the pages: XFA')}</a></data>"
    return raw_pdf(
        "/Annots[5 0 R 6 0 R]",
        f"<</FT/Tx/T({say('name')})/V({say('value')})/TU({say('tooltip')})/Kids[5 0 R]>>",
        "<</Type/Annot/Subtype/Widget/Parent 4 0 R/Rect[10 10 200 40]>>",
        f"<</Type/Annot/Subtype/Widget/FT/Ch/T(b)/Opt[({say('option')})]/Rect[10 50 200 90]>>",
        f"<</Length {len(xfa)}>>\nstream\n{xfa}\nendstream",
        catalog="/AcroForm<</Fields[4 0 R 6 0 R]/XFA[(datasets) 7 0 R]>>",
    )
