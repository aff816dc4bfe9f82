import fc from 'fast-check';

import { MailError } from '../../../nodes/mail/errors';
import { readListing } from '../../../nodes/mail/pop3/Listing';
import { type Command, ReplyParser } from '../../../nodes/mail/pop3/ReplyParser';
import { multiline } from '../../support/pop3Server/Maildrop';
import { download, open, serve } from '../../support/pop3Server/testing';

/** Set FUZZ_SECONDS for a long run with a new seed. */
const fuzzMs = Number(process.env.FUZZ_SECONDS ?? 0) * 1000;
const runs = (numRuns: number) =>
	fuzzMs ? { numRuns: Infinity, interruptAfterTimeLimit: fuzzMs / 2 } : { numRuns, seed: 1939 };
jest.setTimeout(fuzzMs + 60_000);

const RETR: Command = { line: 'RETR 1', maxBodyBytes: 1000 };

function parse(wire: string, cuts: number[]) {
	const parser = new ReplyParser();
	const replies: string[][] = [];
	const edges = [0, ...cuts, wire.length];
	for (let i = 1; i < edges.length; i++) {
		parser.push(Buffer.from(wire.slice(edges[i - 1], edges[i]), 'latin1'));
		for (let reply; (reply = parser.next(RETR));) {
			replies.push([reply.status, reply.body.toString('latin1')]);
		}
	}
	return replies;
}

const everyOffset = (wire: string) => Array.from(wire, (_, offset) => offset);
const piece = fc.constantFrom(
	'.',
	'..',
	'\r',
	'\n',
	'\r\n',
	'\r\n.',
	'\n.\n',
	'+OK',
	'a',
	'\xff',
	'\0',
);
const text = fc.array(piece, { maxLength: 12 }).map((pieces) => pieces.join(''));

test('replies are the same wherever they are split', () => {
	const body = fc.oneof(
		fc.constant(''),
		text.map((lines) => `${lines}\r\n`),
	);
	fc.assert(
		fc.property(fc.array(fc.option(body), { minLength: 1, maxLength: 4 }), (bodies) => {
			const wire = bodies
				.map((b) => `${b === null ? '-ERR no' : multiline(Buffer.from(b, 'latin1'))}\r\n`)
				.join('');
			const expected = JSON.stringify(
				bodies.map((b) => (b === null ? ['refused', ''] : ['ok', b])),
			);
			const splits = [everyOffset(wire), ...everyOffset(wire).map((offset) => [offset])];
			for (const cuts of splits) expect(JSON.stringify(parse(wire, cuts))).toBe(expected);
		}),
		{ numRuns: 300, seed: 1939 },
	);
});

test('keeps a dot that the server did not double, and passes over an empty line', () => {
	expect(parse('+OK\r\n.a\r\n.\r\n\r\n+ok\n.\r\n', [])).toEqual([
		['ok', '.a\r\n'],
		['ok', ''],
	]);
});

describe('fuzzing', () => {
	const mutations = fc.array(
		fc.tuple(fc.nat(200), fc.nat(6), fc.oneof(text, fc.string({ maxLength: 6 }))),
		{ minLength: 1, maxLength: 4 },
	);
	const mutate = (sample: string, edits: Array<[number, number, string]>) =>
		edits.reduce((wire, [position, length, insert]) => {
			const at = position % (wire.length + 1);
			return wire.slice(0, at) + insert + wire.slice(at + length);
		}, sample);
	const orCode = (error: unknown) => {
		if (error instanceof MailError) return error.code;
		throw error;
	};

	test('damaged replies give the same outcome whole and byte by byte', async () => {
		const sample = '+OK\r\n1 a\r\n2 b\r\n.\r\n-ERR [IN-USE] x\r\n+OK 9\r\nA: b\r\n\r\n..\r\n.\r\n';
		const outcome = async (wire: string, cuts: number[]) => {
			const replies = parse(wire, cuts);
			await readListing(Buffer.from(replies[0]?.[1] ?? '', 'latin1'), () => {});
			return replies;
		};
		await fc.assert(
			fc.asyncProperty(mutations, async (edits) => {
				const wire = mutate(sample, edits);
				expect(await outcome(wire, everyOffset(wire)).catch(orCode)).toEqual(
					await outcome(wire, []).catch(orCode),
				);
			}),
			runs(2000),
		);
	});

	test('a session with a damaged reply ends in mail or a MailError, and deletes nothing', async () => {
		const server = await serve({ security: 'none', locking: false, apop: true });
		const verbs = fc.constantFrom('GREETING', 'CAPA', 'AUTH', 'UIDL', 'LIST', 'RETR', 'QUIT');
		const session = async () => {
			const mailbox = await open(server.account(), { timeoutMs: 50 });
			await download(mailbox).finally(() => mailbox.close());
		};
		await fc.assert(
			fc.asyncProperty(verbs, mutations, async (at, edits) => {
				const rewrite = (reply: Buffer) =>
					Buffer.from(mutate(reply.toString('latin1'), edits), 'latin1');
				server.options.fault = ({ verb }) => verb === at && { rewrite };
				await session().catch(orCode);
				expect(server.uids()).toHaveLength(3);
			}),
			runs(100),
		);
	});
});
