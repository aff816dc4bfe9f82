import { MailError } from '../../mail/errors';

/** Google Sheets adds this to every row, also to an empty one. */
const ROW_NUMBER = 'row_number';

export const spelling = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

function isBlank(value: unknown): boolean {
	if (value === undefined || value === null) return true;
	if (typeof value === 'string') return value.trim() === '';
	return (Array.isArray(value) || value.constructor === Object) && Object.keys(value).length === 0;
}

/** A row's filled fields, found whatever the case, spacing and hyphens of their names. */
export class ItemFields {
	private readonly names = new Map<string, string[]>();

	constructor(private readonly row: Record<string, unknown>) {
		for (const [name, value] of Object.entries(row)) {
			if (isBlank(value) || name === ROW_NUMBER) continue;
			this.names.set(spelling(name), [...(this.names.get(spelling(name)) ?? []), name]);
		}
	}

	get isEmpty(): boolean {
		return this.names.size === 0;
	}

	get filledNames(): string[] {
		return [...this.names.values()].flat();
	}

	/** Whether the row has such a field, even a blank one. */
	has(name: string): boolean {
		return Object.keys(this.row).some((own) => spelling(own) === spelling(name));
	}

	fills(...names: string[]): boolean {
		return names.some((name) => this.names.has(spelling(name)));
	}

	/** The filled fields that have none of the given names. */
	except(names: string[]): Array<[name: string, value: unknown]> {
		const known = new Set(names.map(spelling));
		return this.filledNames
			.filter((name) => !known.has(spelling(name)))
			.map((name) => [name, this.row[name]]);
	}

	/** The field under any of the given names. Two that disagree are an error, as one would be lost. */
	get(...names: string[]): unknown {
		const [first, ...others] = names.flatMap((name) => this.names.get(spelling(name)) ?? []);
		const rival = others.find(
			(other) => JSON.stringify(this.row[other]) !== JSON.stringify(this.row[first]),
		);
		if (rival === undefined) return first === undefined ? undefined : this.row[first];
		throw new MailError('INVALID_INPUT', `The fields "${first}" and "${rival}" disagree`, {
			advice: 'They name the same part of the email. Remove or rename one of them.',
		});
	}
}
