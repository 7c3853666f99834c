//! Scenarios written as YAML read back the same.

use std::sync::Arc;

use remitrun_harness::scenario::{self, Expect, Runner};
use remitrun_runtime::Project;

#[tokio::test]
async fn a_scenario_written_from_its_results_reads_back_and_passes() {
    for example in ["support", "campus", "bank"] {
        let project = Arc::new(
            Project::load(remitrun_testkit::root().join("examples").join(example)).unwrap(),
        );
        let runner = Runner::new(project.clone(), project.stub(None).unwrap()).await.unwrap();
        let mut scenarios = scenario::load(&project).unwrap();
        for each in &mut scenarios {
            let report = runner.run(each.clone()).await.unwrap();
            each.first.expect =
                Expect::of(&report.played[0].result, project.assistant(each.assistant()).unwrap());
        }

        let read =
            scenario::parse(&project, "written.yaml", &scenario::to_yaml(&scenarios)).unwrap();
        assert_eq!(read.len(), scenarios.len());
        for (read, written) in read.into_iter().zip(&scenarios) {
            assert_eq!(
                (&read.stub, &read.first, &read.then),
                (&written.stub, &written.first, &written.then)
            );
            assert_eq!(runner.run(read).await.unwrap().reasons(), [""; 0]);
        }
    }
}
