"""What `resultsdb.stats` offers."""

from resultsdb.stats.aggregates import aggregate as aggregate
from resultsdb.stats.aggregates import interquartile_mean as interquartile_mean
from resultsdb.stats.aggregates import normalize as normalize
from resultsdb.stats.anova import AnovaRow as AnovaRow
from resultsdb.stats.anova import OneWayAnova as OneWayAnova
from resultsdb.stats.anova import TukeyHsd as TukeyHsd
from resultsdb.stats.anova import TwoWayAnova as TwoWayAnova
from resultsdb.stats.anova import one_way_anova as one_way_anova
from resultsdb.stats.anova import tukey_hsd as tukey_hsd
from resultsdb.stats.anova import two_way_anova as two_way_anova
from resultsdb.stats.bayes import Posterior as Posterior
from resultsdb.stats.bayes import bayes_correlated_t as bayes_correlated_t
from resultsdb.stats.bayes import bayes_signed_rank as bayes_signed_rank
from resultsdb.stats.corrections import adjust as adjust
from resultsdb.stats.critical_values import rank_sum_critical_value as rank_sum_critical_value
from resultsdb.stats.critical_values import (
    signed_rank_critical_value as signed_rank_critical_value,
)
from resultsdb.stats.effect_sizes import EffectSize as EffectSize
from resultsdb.stats.effect_sizes import cliffs_delta as cliffs_delta
from resultsdb.stats.effect_sizes import cohens_d as cohens_d
from resultsdb.stats.effect_sizes import cohens_d_from_summary as cohens_d_from_summary
from resultsdb.stats.effect_sizes import hedges_g as hedges_g
from resultsdb.stats.effect_sizes import hedges_g_from_summary as hedges_g_from_summary
from resultsdb.stats.effect_sizes import magnitude as magnitude
from resultsdb.stats.effect_sizes import rank_biserial as rank_biserial
from resultsdb.stats.effect_sizes import vargha_delaney as vargha_delaney
from resultsdb.stats.equality import equal as equal
from resultsdb.stats.intervals import Estimates as Estimates
from resultsdb.stats.intervals import difference_interval as difference_interval
from resultsdb.stats.intervals import mean_interval as mean_interval
from resultsdb.stats.intervals import standard_errors as standard_errors
from resultsdb.stats.many_datasets import Friedman as Friedman
from resultsdb.stats.many_datasets import PostHoc as PostHoc
from resultsdb.stats.many_datasets import (
    bonferroni_dunn_critical_difference as bonferroni_dunn_critical_difference,
)
from resultsdb.stats.many_datasets import friedman as friedman
from resultsdb.stats.many_datasets import maximal_cliques as maximal_cliques
from resultsdb.stats.many_datasets import (
    nemenyi_critical_difference as nemenyi_critical_difference,
)
from resultsdb.stats.many_datasets import post_hoc as post_hoc
from resultsdb.stats.pairs import PairResults as PairResults
from resultsdb.stats.pairs import compare_pairs as compare_pairs
from resultsdb.stats.pairs import enough_cases as enough_cases
from resultsdb.stats.pairs import least_p_value as least_p_value
from resultsdb.stats.rank_tests import RankSum as RankSum
from resultsdb.stats.rank_tests import RankSumTable as RankSumTable
from resultsdb.stats.rank_tests import SignedRank as SignedRank
from resultsdb.stats.rank_tests import SignedRankTable as SignedRankTable
from resultsdb.stats.rank_tests import rank_sum as rank_sum
from resultsdb.stats.rank_tests import rank_sum_table as rank_sum_table
from resultsdb.stats.rank_tests import signed_rank as signed_rank
from resultsdb.stats.rank_tests import signed_rank_table as signed_rank_table
from resultsdb.stats.ranks import mid_ranks as mid_ranks
from resultsdb.stats.settings import DEFAULT_TOLERANCE as DEFAULT_TOLERANCE
from resultsdb.stats.settings import PairTest as PairTest
from resultsdb.stats.stability import LeaveOneOut as LeaveOneOut
from resultsdb.stats.stability import MeasureAgreement as MeasureAgreement
from resultsdb.stats.stability import RankBootstrap as RankBootstrap
from resultsdb.stats.stability import bootstrap_ranks as bootstrap_ranks
from resultsdb.stats.stability import leave_one_out_ranks as leave_one_out_ranks
from resultsdb.stats.stability import measure_agreement as measure_agreement
from resultsdb.stats.t_tests import CorrectedT as CorrectedT
from resultsdb.stats.t_tests import corrected_t as corrected_t
