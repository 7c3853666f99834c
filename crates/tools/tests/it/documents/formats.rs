//! Each kind of file, as people save it.

use std::io::{Cursor, Write};

use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

use super::{best, collection, problems, sources, texts};

const PDF: &[u8] = include_bytes!("../../documents/handbook.pdf");
const DOCX: &[u8] = include_bytes!("../../documents/handbook.docx");

fn docx(body: &str) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("word/document.xml", zip::write::SimpleFileOptions::default()).unwrap();
    write!(archive, "<w:document><w:body>{body}</w:body></w:document>").unwrap();
    archive.finish().unwrap().into_inner()
}

#[test]
fn passages_follow_headings_and_their_offsets_point_into_the_file() {
    let file = "---\nowner: légal\n---\n# Returns\n\n## Europe\nWithin 30 days — always.\n\n<!-- was 60 -->\n\n```\n# no heading\n```\n\nAsia\n----\n| a | b |\n|---|---|\n| 1 | 2 |\n";
    let passages = collection(&[("a.md", file)]).read("a").unwrap();
    let found: Vec<_> = passages
        .iter()
        .map(|passage| (passage.heading.as_deref().unwrap(), passage.text.as_str()))
        .collect();
    assert_eq!(
        found,
        [
            ("Europe", "# Returns\n\n## Europe\nWithin 30 days — always."),
            ("Europe", "```\n# no heading\n```"),
            ("Asia", "Asia\n----\n| a | b |\n|---|---|\n| 1 | 2 |"),
        ]
    );
    for passage in passages {
        assert_eq!(passage.title.as_deref(), Some("Returns"));
        assert_eq!(
            file.chars().take(passage.end).skip(passage.start).collect::<String>(),
            passage.text
        );
    }
}

#[test]
fn long_text_is_cut_between_sentences_and_nothing_is_lost() {
    for (sentence, ending) in [
        ("A parcel of 3.5 kg costs 1,200 yen. ", "."),
        ("退货需要在三十天内提出。", "。"),
        ("x", "x"),
    ] {
        let file = sentence.repeat(20_000 / sentence.chars().count());
        let passages = texts(&collection(&[("a.txt", &file)]), "a");
        assert!(passages.iter().all(|text| text.chars().count() <= 4000 && text.ends_with(ending)));
        assert_eq!(passages.concat().replace(' ', ""), file.replace(' ', ""));
    }
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let file = "---\nowner: Zoë\n---\n# Café\nThe café’s crème brûlée costs €4.\n";
    let windows = file.replace('\n', "\r\n");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let expected = collection(&[("a.md", file)]).read("a").unwrap();
    for bytes in [
        format!("\u{feff}{windows}").into_bytes(),
        file.replace('\n', "\r").into_bytes(),
        WINDOWS_1252.encode(&windows).0.into_owned(),
        utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{file}"), u16::to_be_bytes),
        utf16(file, u16::to_le_bytes),
    ] {
        let opened = collection(&[("a.md", bytes)]);
        assert_eq!(opened.read("a").unwrap(), expected);
        assert_eq!(opened.documents()[0].owner.as_deref(), Some("Zoë"));
    }
    for (encoding, text) in [
        (WINDOWS_1251, "Товар можно вернуть в течение месяца."),
        (SHIFT_JIS, "返品は三十日以内に受け付けます。"),
    ] {
        assert_eq!(texts(&collection(&[("a.txt", encoding.encode(text).0)]), "a"), [text]);
    }
}

#[test]
fn html_gives_what_a_reader_sees() {
    let page = "<meta charset=windows-1252><title>Fees &amp; fines</title><style>p{}</style><script>if (a<b) x('</p>')</script>\
        <nav><a>Home</a></nav><h2>Late\n returns</h2><p>A caf\u{e9} fine is <del>9</del> <b>1</b>5<sup>2</sup> euros.<p hidden>Free.\
        <p>Pay soon.<div style='display: none'><div>No</div>fine</div><ul><li>Cash<li>Card</ul><table><tr><th>Days<th>Fee<tr><td><p>7</p><td>2</table>";
    let opened = collection(&[("a.html", WINDOWS_1252.encode(page).0)]);
    assert_eq!(
        texts(&opened, "a"),
        [
            "Late returns\n\nA café fine is 15^2 euros.\n\nPay soon.\n\nCash\nCard\n\nDays | Fee\n7 | 2"
        ]
    );
    assert_eq!(opened.documents()[0].title.as_deref(), Some("Fees & fines"));
}

#[test]
fn deep_nesting_is_read() {
    let files =
        [("a.html", "<div>".repeat(20_000) + "deep"), ("b.md", "> ".repeat(5_000) + "deep")];
    assert_eq!(sources(&collection(&files), "deep"), ["a", "b"]);
}

#[test]
fn what_libreoffice_writes_keeps_its_headings_tables_and_scripts() {
    for (file, bytes, first, second) in
        [("a.pdf", PDF, Some(1), Some(2)), ("a.docx", DOCX, None, None)]
    {
        let opened = collection(&[(file, bytes)]);
        assert_eq!(opened.documents()[0].title.as_deref(), Some("Staff handbook"));
        for (query, heading, page, words) in [
            ("reimbursement", "Expenses", first, "45"),
            ("accommodation", "Expenses", first, "office’s “final”"),
            ("snack", "Expenses", first, "Meals & snacks are paid up to 30^1 euros."),
            ("apprentices", "Leave", second, "Grade | Days | Bonus"),
            ("apprentices", "Leave", second, "Apprentice | 25 | 100"),
            ("отпуска", "Other offices", second, "Отпуск длится 28 дней."),
            ("年假", "Other offices", second, "员工每年可以享受带薪年假15天"),
            ("החופשה", "Other offices", second, "החופשה נמשכת 21 ימים."),
        ] {
            let found = best(&opened, query);
            let passage = found
                .first()
                .unwrap_or_else(|| panic!("{file} {query}: {:?}", texts(&opened, "a")));
            assert!(passage.text.contains(words), "{file}: {passage:?}");
            assert_eq!((passage.heading.as_deref(), passage.page), (Some(heading), page));
        }
        assert_eq!(sources(&opened, "gratuity"), ["a"], "{file}: {:?}", texts(&opened, "a"));
    }
}

#[test]
fn deleted_and_hidden_words_of_a_docx_are_left_out() {
    let body = "<w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr><w:r><w:t>Within </w:t></w:r><w:del><w:r><w:delText>60</w:delText></w:r></w:del>\
        <w:r><w:rPr><w:strike/></w:rPr><w:t>45</w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>9</w:t></w:r>\
        <w:ins><w:r><w:rPr><w:strike w:val='0'/></w:rPr><w:t>30</w:t><w:tab/><w:t>days</w:t></w:r></w:ins></w:p>";
    assert_eq!(texts(&collection(&[("a.docx", docx(body))]), "a"), ["Within 30 days"]);
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_stops_no_other() {
    let files: [(&str, &[u8]); 11] = [
        ("a.pdf", b"plain words"),
        ("b.pdf", &PDF[..PDF.len() / 2]),
        ("c.docx", &DOCX[..DOCX.len() / 2]),
        ("d.docx", b"\xd0\xcf\x11\xe0"),
        ("e.txt", b"\x7fELF\x02\x01\x01\0\0\0\0\0"),
        ("f.txt", b"\xef\xbb\xbfd\xc3\xa9j\xc3\xa0 \xc3\xa9t\xc3\xa9 \xff"),
        ("g.doc", b""),
        ("sound.MD", b"words"),
        ("picture.png", b""),
        ("~$open.docx", b""),
        (".git/notes.md", b"words"),
    ];
    let opened = collection(&files);
    let expected = [
        "a.pdf: the file is not a PDF",
        "b.pdf: the PDF is damaged",
        "c.docx: the file is not a sound DOCX",
        "d.docx: the file has a password",
        "e.txt: the file is not text",
        "f.txt: line 1 is not valid UTF-8",
        "g.doc: `.doc` files cannot be read",
    ];
    let found = problems(&opened);
    assert!(
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(found, expected)| found.starts_with(expected)),
        "{found:#?}"
    );
    assert_eq!(sources(&opened, "words"), ["sound"]);
}

#[test]
fn a_damaged_file_is_either_read_or_named() {
    for (file, sound) in [("a.pdf", PDF), ("a.docx", DOCX)] {
        for at in (0..sound.len()).step_by(sound.len() / 23) {
            let mut bytes = sound.to_owned();
            bytes[at] ^= 0x55;
            let opened = collection(&[(file, bytes)]);
            assert_eq!(opened.documents().len() + opened.problems().len(), 1);
        }
    }
}
