"""The words of PostgreSQL and its common extensions that may stand before a bracket and write nothing."""

import re


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


KEYWORDS = _set_of(
    """all and any array as between by case cast cube distinct else except exists explain filter from group
    grouping having ilike in intersect is join lateral like limit materialized not offset on operator or over
    rollup row select sets some stdout then union using values when where with zone"""
)

# These write nothing either, but give another value each time.
CHANGING = _set_of(
    """age bernoulli clock_timestamp current_date current_time current_timestamp currval gen_random_uuid
    lastval localtime localtimestamp now random random_normal statement_timestamp system tablesample timeofday
    transaction_timestamp uuid_generate_v4 uuidv4 uuidv7"""
)

_FUNCTIONS = _set_of(
    """abs ascii avg binary_quantize bit bool_and bool_or btrim cardinality cbrt ceil ceiling char char_length
    chr coalesce concat concat_ws convert_from convert_to corr cos cosine_distance count cume_dist
    current_database current_schema current_setting date date_bin date_part date_trunc decimal decode
    dense_rank div encode every exp extract first_value floor format format_type generate_series
    generate_subscripts greatest halfvec hamming_distance initcap inner_product jaccard_distance l1_distance
    l2_distance l2_normalize lag last_value lead least left length levenshtein ln log log10 lower lpad ltrim
    max md5 min mod mode nth_value ntile nullif numeric octet_length overlay percent_rank percentile_cont
    percentile_disc pg_sleep pg_table_is_visible pg_typeof pi position pow power quote_ident quote_literal
    rank repeat replace reverse right round row_number row_to_json rpad rtrim setweight sha256 sign similarity
    sin split_part sqrt starts_with stddev stddev_pop stddev_samp string_agg string_to_array strpos substr
    substring subvector sum timestamp timezone to_char to_date to_json to_jsonb to_number to_regclass
    to_regtype to_timestamp to_tsquery to_tsvector translate trim trunc unaccent unnest upper var_pop var_samp
    varchar variance vector vector_dims vector_norm version width_bucket word_similarity"""
)
_FAMILIES = (
    r"array_(agg|append|cat|length|position|remove|to_json|to_string|upper)",
    r"jsonb?_(agg|array_elements|array_length|build_array|build_object|each|extract_path)(_text)?",
    r"jsonb?_(object_agg|object_keys|path_exists|path_query|set|to_record|to_recordset|typeof)",
    r"make_(date|interval|time|timestamp|timestamptz)",
    r"regexp_(like|match|matches|replace|split_to_array|split_to_table)",
    r"(plain|phrase|websearch_)to_tsquery",
    r"ts_(headline|rank|rank_cd)",
)
READING = re.compile("|".join([*sorted(_FUNCTIONS), *_FAMILIES]))
