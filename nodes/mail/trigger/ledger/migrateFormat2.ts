/*
 * Mailroom 0.3.0 wrote the same rows under the same keys, but told old email from new by other
 * fields. Its rows are converted as they are read.
 */
import type { EmailRow, FolderRow } from './format';

interface Format2Folder extends FolderRow {
	horizon?: number;
	forgottenBefore?: number;
	sortsUntil?: number;
	isUnfamiliar?: boolean;
}

const RELISTING_BY_AGE = {
	unknown: { until: 0 },
	unfamiliar: { until: 0, isSuspected: true },
	new: false,
} as const;

export function migrateFolderRow(stored: Format2Folder): FolderRow {
	const { horizon, forgottenBefore = 0, sortsUntil, isUnfamiliar, ...row } = stored;
	if (horizon === undefined) return row;
	if (sortsUntil !== undefined) row.relisting = { until: sortsUntil };
	else if (isUnfamiliar) row.relisting = { ...RELISTING_BY_AGE.unfamiliar };
	// Before the first renumbering, 0.3.0 did not apply the evicted fingerprints' time to a listing.
	const isEarly = sortsUntil !== undefined && row.numbering === 0;
	return { ...row, cutOff: Math.max(horizon, isEarly ? 0 : forgottenBefore) };
}

export function migrateEmailRow(
	stored: EmailRow & { age?: keyof typeof RELISTING_BY_AGE },
): EmailRow {
	const { age, ...row } = stored;
	return age ? { ...row, relisting: structuredClone(RELISTING_BY_AGE[age]) } : row;
}
