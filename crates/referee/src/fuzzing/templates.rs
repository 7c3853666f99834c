//! Input: `TEMPLATE | RECORD`, or a path in place of the template.

use serde_json::json;

use super::halves;
use crate::contract::{Path, Template};

pub fn run(data: &[u8]) -> bool {
    let Some((text, record)) = halves(data) else { return false };
    let record = serde_json::from_str(record)
        .unwrap_or_else(|_| json!({ "id": 7, "items": [{ "id": "a" }, { "id": null }, []] }));
    if let Ok(path) = text.parse::<Path>() {
        assert_eq!(path.to_string(), text);
        assert!(path.is_plural() || path.find(&record).len() <= 1);
        assert!(path.is_plural() || path.emptied(&record).is_empty());
    }

    let roots = [("record", &record)];
    let escaped: Template = text.replace('{', "{{").replace('}', "}}").parse().unwrap();
    assert_eq!(escaped.render(&roots).as_deref(), Some(text));

    let Ok(template) = text.parse::<Template>() else { return false };
    assert_eq!(template.to_string().parse().as_ref(), Ok(&template));
    let (one, each) = (template.render(&roots), template.render_each(&roots));
    if !template.holes().any(Path::is_plural) {
        assert_eq!(one.map(|text| vec![text]), each);
    }
    true
}
