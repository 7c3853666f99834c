//! The comparison of records, beside the verdicts of Spider's own comparer.

use std::collections::HashMap;
use std::time::Duration;

use remitrun_harness::live::compare;
use remitrun_tools::Database;
use serde_json::Value;

#[tokio::test]
#[ignore = "needs the reference data, in REMIT_SHARED"]
async fn verdicts_agree_with_the_reference() {
    let folder = remitrun_testkit::shared("data/sql");
    let lines = |file| -> Vec<Value> {
        std::fs::read_to_string(folder.join(file))
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let (questions, predictions) = (lines("questions.jsonl"), lines("predictions.jsonl"));
    let (mut databases, mut disagreed, time) = (HashMap::new(), 0, Duration::from_secs(30));
    for question in &questions {
        let name = question["db"].as_str().unwrap();
        let database = databases.entry(name).or_insert_with(|| {
            Database::copy_of(&folder.join(format!("databases/{name}.sqlite"))).unwrap()
        });
        let expected =
            database.query(question["gold_sql"].as_str().unwrap(), time).await.unwrap().values;
        for prediction in
            predictions.iter().filter(|prediction| prediction["question"] == question["id"])
        {
            let actual = database.query(prediction["sql"].as_str().unwrap(), time).await;
            let is_right = actual.as_ref().is_ok_and(|rows| {
                compare(&expected, &rows.values, question["order_matters"] == true).is_none()
            });
            if prediction["match"] != is_right {
                disagreed += 1;
                println!("{is_right} for {prediction}: {:?}", actual.err());
            }
        }
    }
    println!("{disagreed} of {} differ", predictions.len());
    assert!(!predictions.is_empty() && disagreed * 100 <= predictions.len());
}
