from datetime import date

import openpyxl
import pytest

from plateread import Box, LabelError
from plateread.io.labels import Label, load_dataset

EXPECTED = {"a.jpg": [Label("0123456")], "sub/b.jpg": [Label("12E345"), Label("MÜAB1")], "sub/c.jpg": []}
CLEAN_TABLE = "file,text\na.jpg,0123456\nsub/b.jpg,12E345\nsub/b.jpg,MÜAB1\nsub/c.jpg,\n"


@pytest.mark.parametrize(
    "table",
    [
        CLEAN_TABLE,
        CLEAN_TABLE.encode("cp1252"),
        CLEAN_TABLE.replace(",", "\t").encode("utf-16"),
        "image_path,plate_text\n./a.jpg,0123456\nsub/b.jpg,12E345\nsub/b.jpg,MÜAB1\nsub/c.jpg\n",
        "\ufeffPlates, March;;\r\n;;\r\nNote;TEXT ; File\r\n;'0123456;A.JPG\r\n\r\n"
        ";12e 345;sub\\b.jpg\r\n;mü-ab 1;C:\\cars\\sub\\b.jpg\r\n;;c.jpg\r\n;;\r\n",
        'Image\tPlate\na\t"0123456"\nb\t12E345\nb\tMU\u0308AB1\nc\t\n',
        "a.jpg,0123456\nsub/b.jpg,12E345\nsub/b.jpg,MÜAB1\nsub/c.jpg,",
    ],
)
def test_table_variants_give_the_same_labels(create_directory, table):
    dataset = load_dataset(create_directory(EXPECTED, {"mine.csv": table}))
    assert (dataset.images, dataset.missing, dataset.unused) == (EXPECTED, [], [])


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("file,text,x,y,w,h\na.jpg,AB1,10,20,100,30", "AB1"),
        ("file,label,xmin,ymin,width,height\na.jpg,POLICE,10,20,100,30", "POLICE"),
        ("file,text,width,height,xmin,ymin,xmax,ymax\na.jpg,AB1,400,200,10,20,110,50", "AB1"),
        ("file,text,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,AB1,10,22,108,20,110,48,12,50", "AB1"),
        ("image;xmin;xmax;ymin;ymax\na.jpg;10,2;110,2;20;50", ""),
        ("file,label,x,y,w,h\na.jpg,license_plate,10,20,100,30\na.jpg,car,0,0,400,200", ""),
        ("filename,width,height,class,xmin,ymin,xmax,ymax\n\na.jpg,400,200,0,10,20,110,50", ""),
    ],
)
def test_box_columns(create_directory, table, text):
    dataset = load_dataset(create_directory(["a.jpg"], {"_annotations.csv": table}))
    assert dataset.images == {"a.jpg": [Label(text, Box(10, 20, 100, 30))]}


def test_workbook_sheets_are_combined_and_a_date_is_an_error(create_directory):
    directory, workbook = create_directory(["a.jpg", "b.jpg"]), openpyxl.Workbook()
    for title, cells in (("train", ["a.jpg", 123456]), ("test", ["b.jpg", "mü 1"])):
        sheet = workbook.create_sheet(title)
        for row in (["Plates"], ["File", "Plate"], cells):
            sheet.append(row)
    workbook.save(directory / "plates.xlsx")
    assert load_dataset(directory).images == {"a.jpg": [Label("123456")], "b.jpg": [Label("MÜ1")]}
    sheet.append(["b.jpg", date(2034, 2, 1)])
    workbook.save(directory / "plates.xlsx")
    with pytest.raises(LabelError, match="sheet 'test', row 4: a spreadsheet has converted"):
        load_dataset(directory)


def test_a_point_is_ambiguous_only_in_a_workbook_text_cell(create_directory):
    directory, workbook = create_directory(["a.jpg"]), openpyxl.Workbook()
    workbook.active.append(["file", "x", "y", "w", "h"])
    workbook.active.append(["a.jpg", 12.345, 20, 100, 30])
    workbook.save(directory / "labels.xlsx")
    assert load_dataset(directory).images == {"a.jpg": [Label("", Box(12, 20, 100, 30))]}
    workbook.active["B2"] = "1.200"
    workbook.save(directory / "labels.xlsx")
    with pytest.raises(LabelError, match="thousands"):
        load_dataset(directory)


def test_escaped_file_names_and_windows_paths(create_directory):
    table = "file,text\n/cars/10.15\\u202fAM.jpg,A1\nC:\\cars\\new.jpg,B2"
    dataset = load_dataset(create_directory(["10.15\u202fAM.jpg", "new.jpg"], {"labels.csv": table}))
    assert dataset.images == {"10.15\u202fAM.jpg": [Label("A1")], "new.jpg": [Label("B2")]}


def test_unmatched_labels_and_images_are_listed(create_directory):
    dataset = load_dataset(create_directory(["x/1.jpg", "x/2.jpg"], {"labels.csv": "file,text\nx/1.jpg,A\ny/2.jpg,B"}))
    assert (dataset.missing, dataset.unlabelled) == (["y/2.jpg"], ["x/2.jpg"])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,text\n1.jpg,AB1\n", "could be x/1.jpg or y/1.jpg"),
        ("file,text\n\nx/1.jpg,1.20E+35\n", "line 3: a spreadsheet has converted"),
        ("file,text,x,y,w,h\nx/1.jpg,AB1,1,2,wide,4\n", "line 2: 'wide' is not a number"),
        ("file,text,x,y,w,h\nx/1.jpg,AB1,0.1,0.2,0.3,0.1\n", "in pixels"),
        ("file,text,xmin,ymin,xmax,ymax\nx/1.jpg,AB1,200,100,90,20\n", "width=-110"),
        ("file;text;x;y;w;h\nx/1.jpg;AB1;1.200;2;30;40\n", "thousands"),
        ("name,colour\nfred,red\n", "no header"),
        ("x/1.jpg,AB1,1,2,30,40\ny/1.jpg,\n", "no header"),
        ("file,text\nx/1.jpg,皖AY339S\n".encode("gbk"), "UTF-8"),
        ("file,text\nx/1.jpg,40다3304\n".encode("cp949"), "UTF-8"),
    ],
)
def test_ambiguous_table_names_the_cause(create_directory, table, message):
    with pytest.raises(LabelError, match=message):
        load_dataset(create_directory(["x/1.jpg", "y/1.jpg"], {"labels.csv": table}))


def test_two_tables_that_label_one_image_are_an_error(create_directory):
    directory = create_directory(["a.jpg"], {"old.csv": "file,text\na.jpg,A1", "new.csv": "file,text\na.jpg,A2"})
    with pytest.raises(LabelError, match=r"both .*new.csv and .*old.csv"):
        load_dataset(directory)
    assert load_dataset(directory, directory / "new.csv").images == {"a.jpg": [Label("A2")]}


def test_unsupported_box_columns_are_listed(create_directory):
    dataset = load_dataset(create_directory(["a.jpg"], {"labels.csv": 'file,text,bbox\na.jpg,AB1,"[1,2,3,4]"'}))
    assert dataset.images == {"a.jpg": [Label("AB1")]}
    assert "columns ['bbox']" in dataset.unused[0]
