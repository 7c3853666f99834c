//! Finds the encoding of a text file.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The text of a file, with no byte order mark and with `\n` for every line end.
pub(in crate::documents) fn decode(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
) -> Result<String, String> {
    if bytes.starts_with(b"\xff\xfe\0\0") || bytes.starts_with(b"\0\0\xfe\xff") {
        return Err("the file is UTF-32; save it as UTF-8".into());
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes, declared), 0));
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        .ok_or_else(|| format!("the file is not valid {}; save it as UTF-8", encoding.name()))?;
    if text.contains('\0') {
        return Err("the file is not text: it holds zero bytes".into());
    }
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    })
}

fn guess(bytes: &[u8], declared: Option<&'static Encoding>) -> &'static Encoding {
    // In UTF-16, every other byte of Latin text is zero.
    let start = &bytes[..bytes.len().min(1024)];
    let zeros = |first| start.iter().skip(first).step_by(2).filter(|byte| **byte == 0).count();
    let is_wide = |high, low| zeros(high) * 16 > start.len() && zeros(low) * 8 < zeros(high);
    if is_wide(1, 0) {
        UTF_16LE
    } else if is_wide(0, 1) {
        UTF_16BE
    } else if str::from_utf8(bytes).is_ok() || is_damaged_utf8(bytes) {
        UTF_8
    } else {
        declared.filter(|declared| *declared != UTF_8).unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            detector.guess(None, Utf8Detection::Deny)
        })
    }
}

/// Read in another encoding, UTF-8 with a stray byte would be garbled throughout.
fn is_damaged_utf8(bytes: &[u8]) -> bool {
    let sound: usize = bytes
        .utf8_chunks()
        .map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count())
        .sum();
    sound > 2 * bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count()
}
