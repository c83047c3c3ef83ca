/* Three keys for finding similar texts, one for each of three kinds of index. */
#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/array.h"
#include "utils/geo_decls.h"

#define LONGEST 200

PG_MODULE_MAGIC;

PG_FUNCTION_INFO_V1(simhash);
PG_FUNCTION_INFO_V1(shingles);
PG_FUNCTION_INFO_V1(embed);

/* helpers */

static uint32 __attribute__((noinline))
hash_shingle(const char *letters)
{
	uint32		hash = 2166136261u;

	for (int i = 0; i < 3; i++)
		hash = (hash ^ (unsigned char) tolower(letters[i])) * 16777619u;
	return hash ^ (hash >> 15);
}

/* Fills "hashes" with one for every three letters in a row, and returns their number. */
static int
hash_text(text *value, uint32 *hashes)
{
	int			count = Max((int) VARSIZE_ANY_EXHDR(value) - 2, 0);

	if (count > LONGEST)
		elog(ERROR, "the text is too long");
	for (int i = 0; i < count; i++)
		hashes[i] = hash_shingle(VARDATA_ANY(value) + i);
	return count;
}

Datum
simhash(PG_FUNCTION_ARGS)
{
	uint32		hashes[LONGEST];
	int			count = hash_text(PG_GETARG_TEXT_PP(0), hashes);
	uint32		result = 0;

	/* in simhash */
	for (int bit = 0; bit < 32; bit++)
	{
		int			votes = 0;

		for (int i = 0; i < count; i++)
			votes += (hashes[i] >> bit) & 1;
		result |= (uint32) (2 * votes > count) << bit;
	}
	PG_RETURN_INT32(result);
}

Datum
shingles(PG_FUNCTION_ARGS)
{
	uint32		hashes[LONGEST];
	Datum		keys[LONGEST];
	int			count = hash_text(PG_GETARG_TEXT_PP(0), hashes);

	/* in shingles */
	for (int i = 0; i < count; i++)
		keys[i] = Int32GetDatum(hashes[i] % 1024);
	PG_RETURN_ARRAYTYPE_P(construct_array(keys, count, INT4OID, 4, true, 'i'));
}

Datum
embed(PG_FUNCTION_ARGS)
{
	uint32		hashes[LONGEST];
	int			count = hash_text(PG_GETARG_TEXT_PP(0), hashes);
	Point	   *point = palloc0(sizeof(Point));

	/* in embed */
	for (int i = 0; i < count; i++)
	{
		point->x += hashes[i] & 0xffff;
		point->y += hashes[i] >> 16;
	}
	PG_RETURN_POINT_P(point);
}
