-- One row per tag of an instance. Join it to results on study, dataset and instance.

select
    studies.name as study,
    datasets.name as dataset,
    cases.name as instance,
    case_tag_keys.name as "key",
    case_tag_values.name as value
from tags_of_cases
join datasets on datasets.id = tags_of_cases.dataset_id
join studies on studies.id = datasets.study_id
join cases on cases.id = tags_of_cases.instance_id
join case_tag_keys on case_tag_keys.id = tags_of_cases.key_id
join case_tag_values on case_tag_values.id = tags_of_cases.value_id
