use jiff::tz::{TimeZone, offset};
use serde_json::json;

use super::*;

/// Checks each `left | right` line, and names all that `test` gets wrong.
#[track_caller]
fn table(expected: bool, test: impl Fn(&str, &str) -> bool, rows: &[&str]) {
    let wrong = |row: &&&str| row.split_once(" | ").is_none_or(|(a, b)| test(a, b) != expected);
    assert_eq!(rows.iter().filter(wrong).collect::<Vec<_>>(), Vec::<&&str>::new());
}

/// Asks a search and an index, which must agree.
fn has(text: &str, value: &str) -> bool {
    let mut index = Index::default();
    index.add([text].into_iter());
    let found = Text::new(text).has(&Text::new(value));
    assert_eq!(index.has(&json!(value), ""), found, "{text} | {value}");
    found
}

fn supports(text: &str, quote: &str, form: &str, value: &Value) -> bool {
    let (text, (before, after)) = (Text::new(text), form.split_once("{}").unwrap());
    text.quote(quote).iter().any(|span| text.has_within(span, before, value, after))
}

#[test]
fn spelling_does_not_matter() {
    let rows = [
        "Shipped | shipped.",
        " in  transit | In Transit",
        "ﬁnal | FINAL",
        "Straße | STRASSE",
        "caf\u{e9} | cafe\u{301}",
        "it’s | it's",
        "well-known | well known",
        "#W123 | w123",
        "#8841 | 8841",
        "３０ | 30",
        "٣٠ | 30",
        "thirty | 30",
        "$1,200.00 | 1200",
        "1.200,50 | 1200.5",
        "30,5 | 30.5",
        "30 000 | 30000",
        "1\u{202f}200 | 1200",
        "1,00,000 | 100000",
        "30k | 30,000",
        "1.5 million | 1500000",
        "$2m | 2,000,000 dollars",
        "30万 | 300000",
        "6½ | 6.5",
        ".5 | 0.50",
        "two hundred and forty-five | 245",
        "a thousand | 1000",
        "half a million | 500000",
        "one million two hundred thousand | 1200000",
        "two and a half | 2.5",
        "minus five | −5",
        "-$5 | $-5",
        "USD 30 | $30",
        "30€ | 30 euros",
        "30% | 30 per cent",
        "5kg | 5 kg",
        "3rd | third",
        "March 3rd, 2026 | 2026-03-03",
        "3 March | 2026-03-03",
        "Tuesday, March 3, 2026 | 2026-03-03",
        "Tue. the 3rd of March 2026 | 2026-03-03",
        "the 3rd of Mar. 2026 | the 2026/3/3",
        "25/12/2026 | 12/25/2026",
        "03.04.2026 | 3 April 2026",
        "2026年3月3日 | 03-Mar-2026",
        "9 pm | 21:00",
        "9:00 | 09:00:00",
        "noon | 12:00",
        "12 a.m. | midnight",
        "6.30PM | 18h30",
        "nine o'clock | 9:00",
        "March 3, 2026 at 3 pm | 2026-03-03T15:00:00Z",
        "2026-03-03 15:00:00 | 2026-03-03T15:00",
        "2026-03-03T16:00+01:00 | 2026-03-03T15:00:00.000Z",
        "1200kr | 1200",
        "1.200 kr | SEK 1200",
        "RM1,200.50 | 1200.5",
        "AED1200 | 1200 AED",
        "서울 | \u{1109}\u{1165}\u{110b}\u{116e}\u{11af}",
        "Việt | Vie\u{302}\u{323}t",
        "İzmir | I\u{307}zmir",
        "14. Oktober 2026 | 2026-10-14",
        "3. März | 2026-03-03",
        "3. Maerz | 3 mars",
        "14. Okt. 2026 | October 14, 2026",
        "vierzehnten Oktober | 2026-10-14",
        "1er août 2026 | 2026-08-01",
        "premier février | 1 Feb",
        "14 de octubre de 2026 | 2026-10-14",
        "once de mayo | May 11",
        "1.º de enero | 2027-01-01",
        "octubre de 2026 | Oktober 2026",
        "14 Uhr | 2 pm",
        "14.30 Uhr | 14 h 30",
        "dreißig | 30",
        "zweihundertvierundfünfzig | 254",
        "zwölftausendfünfhundert Euro | €12,500",
        "1.200 Euro | 1200",
        "zwei Millionen | 2 Millionen",
        "quatre-vingt-dix-sept | 97",
        "vingt et un | 21",
        "mille deux cents | 1200",
        "ciento treinta y dos | 132",
        "veintiún mil | 21000",
    ];
    table(true, |a, b| same(&json!(a), &json!(b)) && same(&json!(b), &json!(a)), &rows);
}

#[test]
fn meaning_does() {
    let rows = [
        "007 | 7",
        "30 | -30",
        "30 | 30%",
        "$30 | €30",
        "30 USD | 30 CAD",
        "1.200 | 1200",
        "10² | 102",
        "in_transit | in transit",
        "A+ | A-",
        "C++ | C",
        "1e3 | 1000",
        "1.2.3 | 1.2",
        " | 0",
        "* | ",
        "9007199254740993 | 9007199254740992",
        "12345678901234.56 | 12345678901234.57",
        "9 am | 9 pm",
        "Friday, March 3, 2026 | 2026-03-03",
        "3/4/2026 | 2026-03-04",
        "3/4/2026 | 2026-04-03",
        "2026-03-03 | 3 March 2025",
        "March 2026 | 2026-03-03",
        "2026-03-03 | 2026-03-03T15:00",
        "a-b@x.com | a.b@x.com",
        "2026-03-03T15:00+01:00 | 2026-03-03T15:00Z",
        "18-30 | 1830",
        "10:00:00.5 | 10:00",
        "14. Oktober | 14 July",
        "14 juin | 14 juillet",
        "1200kr | RM1200",
        "once | 11",
        "null | 0",
        "eine | 1",
    ];
    table(false, |a, b| same(&json!(a), &json!(b)) || same(&json!(b), &json!(a)), &rows);
}

#[test]
fn values_compare_deeply() {
    assert!(same(&json!({"a": [1, "Two"], "b": null}), &json!({"b": null, "a": [1.0, 2]})));
    assert!(same(&json!([0.1 + 0.2, 1e21, true]), &json!([0.3, "1000000000000000000000", "True"])));
    assert!(!same(&json!([1, 2]), &json!([2, 1])));
    assert!(!same(&json!({"a": 1}), &json!({"a": 1, "b": 2})));
    assert!(!same(&json!(null), &json!("")) && !same(&json!(1), &json!([1])));
    assert!(!same(&json!(9_007_199_254_740_993_u64), &json!(9_007_199_254_740_992.0)));
}

#[test]
fn stating_has_a_direction() {
    let (instant, day) = (json!("2026-03-06 10:00:00"), json!("March 6, 2026"));
    assert!(states(&instant, &day) && !states(&day, &instant));
    assert!(!states(&instant, &json!("2026-03-07")) && !states(&day, &json!(2026)));
    assert!(states(&json!([1, 0]), &json!([true, false])));
    assert!(!states(&json!(true), &json!(1)) && !states(&json!(2), &json!(true)));
}

#[test]
fn a_code_may_be_grouped_in_any_way() {
    let rows = ["SW1A 1AA | sw1a1aa", "+44 20 7946 | +44207946", "020 7946 0018 | 02079460018"];
    table(true, |a, b| states(&json!(a), &json!(b)) && has(a, b) && has(b, a), &rows);
    assert!(has("Pay DE89 3704 0044 00, please", "DE893704004400"));
    let rows = [
        "DE89 3704 0044 00 | DE8937040044",
        "DE89 3704 0044 0532 | 00440532",
        "DE89 3704, 0044 | DE8937040044",
        "SW1A 1AAB | SW1A1AA",
        "2000 3000 | 20003000",
    ];
    table(false, |a, b| states(&json!(a), &json!(b)) || has(a, b), &rows);
}

#[test]
fn a_list_may_be_numbered_within_a_line() {
    let unsupported = |text| Figures::default().unsupported(&Text::new(text));
    for text in ["Steps: (1) wait, (2) ask, (3) call.", "1. Wait. 2. Ask.", "1) wait 2) ask"] {
        assert_eq!(unsupported(text), [""; 0], "{text}");
    }
    assert_eq!(unsupported("You have 1. That is all."), ["1"]);
    assert_eq!(unsupported("Do (1) this, (2) that. It costs 3. Go (5) now"), ["3", "5"]);
}

#[test]
fn days_have_a_first_and_a_last_instant() {
    let zone = TimeZone::fixed(offset(2));
    let at = |text: &str| text.parse::<Timestamp>().ok();
    assert_eq!(first_instant("2024-05-01", &zone), at("2024-04-30T22:00Z"));
    assert_eq!(last_instant("2024-05-01", &zone), at("2024-05-01T21:59:59.999999999Z"));
    assert_eq!(last_instant("2024-05-01 10:00:00", &zone), at("2024-05-01T08:00Z"));
    assert_eq!(first_instant("2024-05-01 10:00:00+00", &zone), at("2024-05-01T10:00Z"));
    assert_eq!(first_instant("2024-05-01 10:00:00 UTC", &zone), at("2024-05-01T10:00Z"));
    assert_eq!(last_instant("9999-12-31", &zone), Some(Timestamp::MAX));
    assert_eq!(first_instant("2024-02-30", &zone).or(last_instant("soon", &zone)), None);
}

#[test]
fn a_whole_value_is_found() {
    let rows = [
        "within thirty days | 30",
        "ages 18 to 30 | 30",
        "ages 18-30 | 30",
        "ages 18–30 | 18",
        "a 30-day trial | 30 day",
        "fee—30 | 30",
        "- 30 days | 30",
        "(-30) | -30",
        "$5-$10 | 10",
        "send 30,000 to Ida Berg. | 30000",
        "Ida Berg's account | ida berg",
        "order #8841? | 8841",
        "8841,8850 | 8850",
        "1,2,3 | 2",
        "Room A on Wednesday | a",
        "on 7 February 2016 | 2016",
        "on February 7, 2016 | February",
        "open 9:00-17:00 | 5 pm",
        "open 6-8 pm | 18:00",
        "send 30 USD | USD",
        "order 8841 USD 30 | $30",
        "30 may be returned | 30",
        "3rd floor | 3",
        "mail Bob@x.com. | bob@x.com",
        "see ORD-8841. | ord-8841",
        "the mid-1990s | 1990s",
        "请在30天内退货 | 30",
        "我住在北京市 | 北京",
        "서울에서 30일 | 서울",
        "fast de-\nlivery | delivery",
        "well-\nknown | well-known",
        "twenty-\nfive | 25",
        "**30** days | 30 days",
        "blood AB-, yes | AB-",
        "between one hundred and two hundred | 200",
        "at 2026-03-06T10:00:00Z | March 6",
        "refund 1200kr now | 1200",
        "it was RM1200. | 1200",
        "1200zł | 1200",
        "500-1000 | 500",
        "2024-2026 | 2026",
        "Quiero once entradas para el lunes | 11",
        "Ich brauche zwei Koffer und elf Taschen | 11",
        "six hundred | 600",
        "1. April 5 is free | April 5",
        "vivo en el barrio Once | Once",
    ];
    table(true, has, &rows);
}

#[test]
fn a_piece_of_a_value_is_not() {
    let rows = [
        "300 | 30",
        "30.5 | 30",
        "0.30 | 30",
        "1,030 | 30",
        "30,000 | 30",
        "30 000 | 30",
        "-30 | 30",
        "18-30 | -30",
        "30 million | 30",
        "thirty-one | 30",
        "12:30 | 30",
        "March 30 | 30",
        "30B | 30",
        "2026-03-30 | 30",
        "v1.30 | 30",
        "1.2.30 | 30",
        "030 | 30",
        "30½ | 30",
        "W-30 | 30",
        "x_30 | 30",
        "30 days | $30",
        "1/2 | 2",
        "three hundred | three",
        "six-\nteen | 6",
        "三百三十 | 三十",
        "book a room | A",
        "it's | S",
        "can't | can",
        "unshipped | shipped",
        "non-refundable | refundable",
        "jim.bob@x.com | bob@x.com",
        "bob@x.com.example | bob@x.com",
        "shop.example.com | example.com",
        "ORG-TRF-002 | ORG-TRF",
        "C++ | C",
        "anything | ",
        "6:00 pm | 6:00",
        "March 2026 | 2026-03-01",
        "8841-2 | 8841",
        "8841-2 | 2",
        "8841/2 | 8841",
        "8841-AB | 8841",
        "555-1234 | 1234",
        "RM1200 | 200",
        "Once it is sent, tell me | 11",
        "zweihundertdrei | 3",
        "14. Oktober | 14",
    ];
    table(false, has, &rows);
}

#[test]
fn a_rival_has_the_same_shape() {
    let rival = |text, value| Text::new(text).rival_shape(&Text::new(value), "order_id");
    assert_eq!(rival("Where is order 9002?", "8841").as_deref(), Some("9002"));
    assert_eq!(rival("and #X456?", "#W123").as_deref(), Some("X456"));
    assert_eq!(rival("ORD-0042 or ORD-0043", "ord-0042").as_deref(), Some("ORD-0043"));
    assert_eq!(rival("order #2024", "8841").as_deref(), Some("2024"));
    for text in ["Where is order 2002?", "Order no. 2002", "order: 2002"] {
        assert_eq!(rival(text, "2001").as_deref(), Some("2002"), "{text}");
    }
    for text in [
        "8841",
        "my order of 2025",
        "in 2025",
        "$9002",
        "9002 euros",
        "9002 kg",
        "90021",
        "2026-03-06",
    ] {
        assert_eq!(rival(text, "8841"), None, "{text}");
    }
    assert_eq!(rival("at 16:30", "15:00").or(rival("chess", "darts")), None);
}

#[test]
fn an_index_knows_an_id_by_its_label_and_forgets() {
    let mut index = Index::default();
    let first =
        index.add(["Cancel Order-8841 and ticket_77a.", "2026-03-03T16:00+01:00"].into_iter());
    assert!(index.has(&json!(8841), "orders.cancel id") && index.has(&json!("77A"), "ticket_id"));
    assert!(!index.has(&json!(8841), "refund amount"));
    assert!(index.has(&json!("2026-03-03T15:00:00Z"), ""));
    index.forget(first);
    assert!(!index.has(&json!(8841), "order_id") && !index.has(&json!("cancel"), ""));
}

#[test]
fn a_quote_survives_layout() {
    let text =
        "Note: the “ﬁnal” de-\r\n  livery is well-\nknown,\u{a0}co\u{ad}operative — and **free**.";
    let found =
        |quote| Text::new(text).quote(quote).into_iter().map(|r| &text[r]).collect::<Vec<_>>();
    assert_eq!(found("The \"final\" delivery"), ["the “ﬁnal” de-\r\n  livery"]);
    assert_eq!(found("ote:"), ["ote:"]);
    for quote in ["de- livery is well-known, cooperative", "well known", "cooperative - and free."]
    {
        assert_eq!(found(quote).len(), 1, "{quote}");
    }
    for quote in ["", " \n", "the delivery", "delivery was", "co operative", "andfree"] {
        assert_eq!(found(quote).len(), 0, "{quote}");
    }
    assert_eq!(Text::new(&"ab ".repeat(1000)).quote("ab").len(), 64);
    assert!(Text::new("it is -30").quote("is 30").is_empty());
}

#[test]
fn a_quote_needs_no_marks_of_a_table_a_list_or_a_block_quotation() {
    for (text, quote, is_found) in [
        ("Express | 45 EUR", "Express 45 EUR", true),
        ("Express 45 EUR", "Express | 45 EUR", true),
        ("Bring:\n\u{f0b7} 45 photos", "Bring: • 45 photos", true),
        ("> Return within\n> 45 days", "Return within 45 days", true),
        ("> Return within\n> 45 days", "within > 45 days", true),
        ("> Note\n> weight > 45 kg", "weight 45 kg", false),
        ("4|5", "45", false),
        ("fee|-45", "fee 45", false),
    ] {
        assert_eq!(supports(text, quote, "{}", &json!(45)), is_found, "{quote}");
    }
}

#[test]
fn a_quote_cannot_cut_a_value() {
    let text = "Return within 30 days. Over 300 dollars, or $1,450, waits 2 weeks.";
    assert!(supports(text, "within 30 days", "{} days", &json!(30)));
    assert!(supports(text, "Over 300", "{}", &json!(300)));
    assert!(supports(text, "Over 300 dollars", "{} dollars", &json!("three hundred")));
    assert!(!supports(text, "Over 30", "{}", &json!(30)));
    assert!(!supports(text, "Over 3", "{}", &json!(300)));
    assert!(!supports(text, "450, waits", "{}", &json!(450)));
    assert!(!supports(text, "Over 300 dollars", "{} days", &json!(300)));
    assert!(!supports(text, "within 30", "{} days", &json!(30)));
    assert!(!supports(text, "within 30 days", "{} dollars", &json!(30)));
    assert!(!supports(text, "within 30 days", "{} days", &json!("")));
    assert!(!supports(text, "waits 2 weeks", "{}", &json!(30)));
}

#[test]
fn figures_come_from_the_pool() {
    let mut pool = Figures::default();
    pool.add_value(
        &json!({"id": "ORD-8841", "rows": [{"total": 129.5, "due": "2026-03-06T18:00:00Z"}]}),
    );
    pool.add_text("thirty days, or €45");
    pool.add_count(4);
    pool.add_now(&"2026-02-20T09:57:00Z[UTC]".parse().unwrap());
    for text in [
        "Order 8841 (ord-8841) costs $129.50 and comes on March 6th, 2026 at 6 pm.",
        "You have 4x socks, and laces x4.",
        "One moment: 4 rows, 30 days, 45 euros, due 03/06/2026, the 6th. It is 9:57 on 20 February.",
    ] {
        assert_eq!(pool.unsupported(&Text::new(text)), [""; 0]);
    }
    assert_eq!(
        Figures::default().unsupported(&Text::new("Do:\n1. this\n**2.** that\n60. more")),
        ["60"]
    );
    assert_eq!(
        pool.unsupported(&Text::new(
            "Sixty, 57, 57, $45, -30, March 20, 7 pm, 6 March 2027, X99, 1,295."
        )),
        ["Sixty", "57", "$45", "-30", "March 20", "7 pm", "6 March 2027", "X99", "1,295"]
    );
    let has_figures = |text| !Figures::default().unsupported(&Text::new(text)).is_empty();
    assert!(["at noon", "eleven", "٣", "W1"].into_iter().all(has_figures));
    assert!(!has_figures("First, one or two things may have shipped."));
}

#[test]
fn no_text_panics_and_spans_are_true() {
    const PIECES: &str = "0|1|30|000|2026|99999999999999999999|.|,|:|-|/| | |\n|-\n|$|€|#|%|@|'|+|*|^|T|Z|\
        a|k|pm|may|March|of|th|half|point|and|twenty|one|hundred|trillion|minus|usd|http://|é|\u{301}|ﬁ|½|²|\
        İ|ß|\u{ad}|\u{a0}|\u{200b}|—|万|年|円|가|ﷺ|٣|😀|2026-03-06|10:00:00";
    let pieces: Vec<_> = PIECES.split('|').collect();
    let mut random = fastrand::Rng::with_seed(6);
    let mut make = |most| -> String {
        (0..random.usize(..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
    };
    for _ in 0..3000 {
        let (a, b) = (make(14), make(4));
        let (text, value) = (Text::new(&a), Text::new(&b));
        assert_eq!(same(&json!(a), &json!(b)), same(&json!(b), &json!(a)), "{a:?} {b:?}");
        assert!(text.quote(&b).into_iter().all(|span| a.get(span).is_some()), "{a:?} {b:?}");
        let mut pool = Figures::default();
        pool.add_text(&a);
        assert_eq!(pool.unsupported(&Text::new(&a)), [""; 0], "{a:?}");
        text.has(&value);
        text.rival_shape(&value, "id");
        text.has_within(&(b.len()..a.len() / 2), "", &json!(b), "");
        last_instant(&a, &TimeZone::UTC);
    }
}
