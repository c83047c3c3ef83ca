-- The objects that have one of the names in `given`, each with the statement that creates it.
-- The statement is null for a kind that SQL alone cannot create. Objects from 16384 on are not built in.
found (kind, catalog, id, namespace, name, statement) AS (
    SELECT 'function', 'pg_proc'::regclass, p.oid, pronamespace, proname,
           CASE WHEN NOT EXISTS (SELECT FROM pg_aggregate WHERE aggfnoid = p.oid)
                -- Only a superuser may say LEAKPROOF, and it has no bearing on a build.
                THEN regexp_replace(pg_get_functiondef(p.oid),
                                    CASE WHEN proleakproof THEN ' LEAKPROOF' ELSE '^' END, '') END
    FROM pg_proc p, given
    WHERE proname = ANY(called) AND p.oid >= 16384
      -- A range type brings its own constructors.
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass
                      AND objid = p.oid AND deptype = 'i')
      -- An extension's overload of a built-in function comes with the extension's type.
      AND NOT (EXISTS (SELECT FROM pg_proc own WHERE own.proname = p.proname AND own.oid < 16384)
               AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass
                           AND objid = p.oid AND deptype = 'e'))
UNION ALL
    SELECT 'type', 'pg_type'::regclass, t.oid, typnamespace, typname, CASE typtype
        WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', qualified,
            (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
             FROM pg_enum WHERE enumtypid = t.oid))
        WHEN 'd' THEN format('CREATE DOMAIN %s AS %s %s', qualified,
            format_type(typbasetype, typtypmod), (SELECT clause FROM collated WHERE id = typcollation))
        WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', qualified,
            (SELECT string_agg(format('%I %s %s', attname, format_type(atttypid, atttypmod),
                                      (SELECT clause FROM collated WHERE id = attcollation)),
                               ', ' ORDER BY attnum)
             FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped))
        WHEN 'r' THEN (SELECT format('CREATE TYPE %s AS RANGE (subtype = %s%s)', qualified,
                                     rngsubtype::regtype,
                                     ', subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc)
                       FROM pg_range WHERE rngtypid = t.oid)
        END
    FROM pg_type t, format('%s.%I', typnamespace::regnamespace, typname) qualified, given
    WHERE typname = ANY(names) AND t.oid >= 16384
      AND NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = typrelid AND relkind <> 'c')
UNION ALL
    -- Even a collation that initdb made may be missing elsewhere. As JSON, a column that this
    -- version lacks is null.
    SELECT 'collation', 'pg_collation'::regclass, c.oid, collnamespace, collname,
           format('CREATE COLLATION %s.%I (%s)', collnamespace::regnamespace, collname, concat_ws(', ',
               CASE j->>'collprovider' WHEN 'i' THEN 'provider = icu' WHEN 'b' THEN 'provider = builtin' END,
               CASE WHEN j->>'collprovider' IN ('i', 'b')
                    THEN format('locale = %L', coalesce(j->>'colllocale', j->>'colliculocale', j->>'collcollate'))
                    ELSE format('lc_collate = %L, lc_ctype = %L', collcollate, collctype) END,
               CASE j->>'collisdeterministic' WHEN 'false' THEN 'deterministic = false' END,
               'rules = ' || quote_literal(j->>'collicurules')))
    FROM pg_collation c, to_jsonb(c) j, given
    WHERE collname = ANY(collations) AND collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding()))
UNION ALL
    SELECT 'text search configuration', 'pg_ts_config'::regclass, c.oid, cfgnamespace, cfgname,
           format('CREATE TEXT SEARCH CONFIGURATION %s (parser = %s.%I); %s', qualified,
                  prsnamespace::regnamespace, prsname,
               (SELECT string_agg(format('ALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s',
                                         qualified, alias, dictionaries), '; ')
                FROM (SELECT alias, string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno)
                      FROM pg_ts_config_map JOIN ts_token_type(cfgparser) ON tokid = maptokentype
                      WHERE mapcfg = c.oid GROUP BY alias) mappings (alias, dictionaries)))
    FROM pg_ts_config c JOIN pg_ts_parser p ON p.oid = cfgparser,
         format('%s.%I', cfgnamespace::regnamespace, cfgname) qualified, given
    WHERE cfgname = ANY(names) AND c.oid >= 16384
UNION ALL
    SELECT 'text search dictionary', 'pg_ts_dict'::regclass, d.oid, dictnamespace, dictname,
           format('CREATE TEXT SEARCH DICTIONARY %s.%I (template = %s.%I%s)', dictnamespace::regnamespace,
                  dictname, tmplnamespace::regnamespace, tmplname, ', ' || dictinitoption)
    FROM pg_ts_dict d JOIN pg_ts_template t ON t.oid = dicttemplate, given
    WHERE dictname = ANY(names) AND d.oid >= 16384
UNION ALL
    SELECT 'text search parser', 'pg_ts_parser'::regclass, p.oid, prsnamespace, prsname, NULL
    FROM pg_ts_parser p, given WHERE prsname = ANY(names) AND p.oid >= 16384
UNION ALL
    SELECT 'text search template', 'pg_ts_template'::regclass, t.oid, tmplnamespace, tmplname, NULL
    FROM pg_ts_template t, given WHERE tmplname = ANY(names) AND t.oid >= 16384
UNION ALL
    SELECT 'language', 'pg_language'::regclass, l.oid, NULL, lanname, NULL
    FROM pg_language l, given WHERE lanname = ANY(names) AND l.oid >= 16384
UNION ALL
    SELECT 'index method', 'pg_am'::regclass, m.oid, NULL, amname, NULL
    FROM pg_am m, given WHERE amname = ANY(names) AND m.oid >= 16384
UNION ALL
    -- A default class for a built-in type, as btree_gist has them, is used without being named.
    SELECT 'operator class', 'pg_opclass'::regclass, o.oid, CASE WHEN opcname = ANY(names) THEN opcnamespace END,
           opcname, NULL
    FROM pg_opclass o JOIN pg_am m ON m.oid = opcmethod, given
    WHERE o.oid >= 16384
      AND (opcname = ANY(names) OR opcdefault AND opcintype < 16384 AND amname = ANY(names))
)
SELECT DISTINCT CASE WHEN extname IS NULL THEN kind ELSE 'extension' END AS kind,
       coalesce(extname, name) AS name, coalesce(extnamespace, namespace)::regnamespace::text AS schema,
       CASE WHEN extname IS NULL THEN statement END AS statement, extversion AS version,
       function.*
FROM given, found
LEFT JOIN LATERAL (
    SELECT p.oid::regprocedure::text, CASE WHEN NOT lanpltrusted THEN lanname END,
           pg_get_userbyid(proowner), pg_has_role(proowner, session_user, 'MEMBER')
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE kind = 'function' AND p.oid = found.id
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalog AND objid = p.oid AND deptype = 'e')
) function (signature, untrusted_language, owner, owner_has_our_rights) ON true
LEFT JOIN pg_namespace n ON n.oid = namespace
LEFT JOIN pg_depend ON classid = catalog AND objid = id AND deptype = 'e'
LEFT JOIN pg_extension e ON e.oid = refobjid
WHERE namespace IS NULL OR nspname = ANY(schemas) OR nspname = ANY(names)
ORDER BY 1, 2
