//! What a query finds.

use super::{collection, sources};

#[test]
fn words_are_found_in_other_forms_and_in_any_script() {
    let opened = collection(&[
        ("en.txt", "Unused items are returned by the ofﬁce, with reim-\nbursement."),
        ("fr.txt", "Le café de la Straße."),
        ("ru.txt", "Новый возврат товаров."),
        ("zh.txt", "退货需要在30天内提出。"),
        ("ja.txt", "送料はクレジットカードで支払えます。"),
        ("th.txt", "คืนสินค้าได้ภายในสามสิบวัน"),
        ("ko.txt", "환불은 일주일 걸립니다."),
        ("hi.txt", "सामान की वापसी"),
    ]);
    for (query, expected) in [
        ("returning an item", "en"),
        ("OFFICE", "en"),
        ("reimburse", "en"),
        ("reimbrusement", "en"),
        ("cafe\u{301}", "fr"),
        ("strasse", "fr"),
        ("товары", "ru"),
        ("如何退货", "zh"),
        ("３０", "zh"),
        ("ｶｰﾄﾞ", "ja"),
        ("สินค้า", "th"),
        ("환불", "ko"),
        ("वापसी", "hi"),
    ] {
        assert_eq!(sources(&opened, query), [expected], "{query}");
    }
}

#[test]
fn a_query_is_only_words() {
    let opened = collection(&[("a.md", "Refunds are not near."), ("b.md", "Ask IT.")]);
    assert_eq!(sources(&opened, "\"refund* NEAR( -- '; \0"), ["a"]);
    assert_eq!(sources(&opened, "it"), ["b"]);
    for nothing in ["", "?!", "is it raining", &"語".repeat(100_000)] {
        assert_eq!(sources(&opened, nothing), [""; 0]);
    }
}

#[test]
fn the_title_the_headings_and_the_metadata_are_searched_too() {
    let opened = collection(&[
        ("a.md", "---\ntitle: Parking\nabout: { site: harbour }\nfacts: { fee: 4 }\n---\n"),
        ("gift-cards.txt", "Never expire."),
    ]);
    for query in ["parking", "harbour", "fees"] {
        assert_eq!(sources(&opened, query), ["a"]);
    }
    assert_eq!(sources(&opened, "gift"), ["gift-cards"]);
}

#[test]
fn documents_that_are_not_kept_take_no_place_in_the_results() {
    let opened = collection(&[
        ("1.md", "late fee, late fee"),
        ("2.md", "a fee"),
        ("3.md", "late fee"),
        ("4.md", "other"),
    ]);
    assert_eq!(sources(&opened, "late fees"), ["1", "3", "2"]);
    let found = opened.search("late fees", 1, &|id| id != "1").unwrap();
    assert_eq!(found.iter().map(|passage| passage.source.as_str()).collect::<Vec<_>>(), ["3"]);
}
