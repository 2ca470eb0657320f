-- One row per tag of a dataset.

select
    studies.name as study,
    datasets.name as dataset,
    tags_of_datasets.name as "key",
    tags_of_datasets.value
from tags_of_datasets
join datasets on datasets.id = tags_of_datasets.dataset_id
join studies on studies.id = datasets.study_id
