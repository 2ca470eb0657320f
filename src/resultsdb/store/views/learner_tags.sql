-- One row per tag of a learner.

select
    studies.name as study,
    learners.name as learner,
    tags.name as "key",
    tags.value
from tags
join learners on learners.id = tags.learner_id
join studies on studies.id = learners.study_id
