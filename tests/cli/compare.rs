//! `compare`.

use crate::rows;
use crate::train::with_data;

#[test]
fn a_grid_is_ranked_and_scored_on_each_test_set() {
    let folder = with_data();
    folder.write("easy.faa", ">a kind=charged\nDEKRDEKRHHNQSTYDEKR\n>b kind=new\nAVILMFWGCPAVILM\n");
    let (table, messages) = folder.exits(0, "compare data.faa -e model@1,2 --test easy.faa --test data.faa --fuse concat,svd --dim 4 --head logistic,neighbours");
    let table = rows(&table);
    assert_eq!(
        Vec::from_iter(table.iter().map(|row| row["rank"].parse::<usize>().unwrap())),
        Vec::from_iter(1..=12)
    );
    assert_eq!(
        [table[0]["note"], table[0]["valid_p"], table[0]["easy_accuracy"], table[0]["data_accuracy"]],
        ["the best", "", "0.5", "1.0"]
    );
    for row in &table {
        let is_pair = row["sources"] == "model@1 + model@2";
        assert!(["corrected_bits", "gain"].iter().all(|column| row[column].is_empty() != is_pair), "{row:?}");
        assert_eq!(
            row["dim"],
            if row["fusion"] == "svd" {
                "4"
            } else if is_pair {
                "32"
            } else {
                "16"
            }
        );
    }
    assert!(
        ["data: proteins that are in the training set too", "first 6 principal", "the best of 12"]
            .iter()
            .all(|part| messages.contains(part)),
        "{messages}"
    );
}

#[test]
fn finished_cells_are_kept_and_other_labels_do_not_find_them() {
    let folder = with_data();
    let cells = || {
        let files = std::fs::read_dir(folder.path("cache")).unwrap().map(|file| file.unwrap().path());
        let cells = files.filter(|path| path.extension().unwrap() == "checkpoint");
        std::collections::BTreeSet::from_iter(
            cells.map(|path| (path.metadata().unwrap().modified().unwrap(), path)),
        )
    };
    folder.run("compare data.csv --label kind -e model@1,2 --subsets singles");
    let singles = cells();
    let all = folder.run("compare data.csv --label kind -e model@1,2");
    assert!(singles.len() == 2 && cells().len() == 3 && singles.is_subset(&cells()));
    assert_eq!(all, folder.run("compare data.csv --label kind -e model@1,2 --no-cache -t 1"));

    let numbers = folder.run("compare data.csv --label lysine --task numbers -e model@1,2");
    let errors = Vec::from_iter(rows(&numbers).iter().map(|row| row["valid_rmse"].parse::<f32>().unwrap()));
    assert!(cells().len() == 6 && errors.is_sorted() && errors[0] < 0.05, "{numbers}");
}
