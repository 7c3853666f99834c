//! Chooses the encoding in which a text file is read.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use remitrun_base::text::{DecodeError, Encoding, decode_as, unicode_form, with_line_feeds};

use crate::documents::metadata::Description;
use crate::documents::{Doubt, Problem};

/// The text of a file, with `\n` for every line end.
///
/// A file that is neither UTF-8 nor UTF-16 is read in the `stated` encoding. If none is stated, a
/// library guesses it, and `description` gets a note of the guess.
pub(in crate::documents) fn decode(
    file: &str,
    bytes: &[u8],
    stated: Option<&'static Encoding>,
    description: &mut Description,
) -> Result<String, Problem> {
    let text = match (decode_as(bytes, unicode_form(bytes)), stated) {
        (Err(_), Some(stated)) => decode_as(bytes, stated),
        (Err(DecodeError::Malformed { line, encoding }), None) => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(bytes, true);
            let guess = detector.guess(None, Utf8Detection::Deny);
            let guessed = guess.name();
            let message = format!(
                "it is not {encoding}, so it is read as {guessed}, which is a guess; save it as UTF-8, or give the collection an `encoding`"
            );
            description.note(Doubt::GuessedEncoding, Problem::new(file, message).at(line));
            decode_as(bytes, guess)
        }
        (text, _) => text,
    };
    let text = text.map_err(|error| Problem::new(file, format!("{error}; save it as UTF-8")))?;
    // Windows programs write this line end when they convert one that was converted already.
    Ok(with_line_feeds(&text.replace("\r\r\n", "\n")))
}
