import { MailError } from '../../nodes/mail/errors';
import { toErrorItem, toNodeError } from '../../nodes/shared/nodeError';

const node = { id: '1', name: 'Mailroom', type: 'mailroom', typeVersion: 1, parameters: {} };
const error = new MailError('CONNECT_FAILED', 'Cannot reach mail.example.com (ECONNREFUSED)', {
	advice: 'Check Host and Port.',
});

test('a node error keeps our message, and gives the advice, code and category', () => {
	expect(toNodeError({ ...node, position: [0, 0] }, error, 2)).toMatchObject({
		message: 'Cannot reach mail.example.com (ECONNREFUSED)',
		description: 'Check Host and Port. (CONNECT_FAILED)',
		context: { code: 'CONNECT_FAILED', category: 'connection', itemIndex: 2 },
	});
});

test('a description is HTML in which our text shows as it is', () => {
	const advice = 'Use `A & B` <a@example.com>, not &lt;.';
	const failure = new MailError('INVALID_INPUT', 'Not <b@example.com>', { advice });
	expect(toNodeError({ ...node, position: [0, 0] }, failure)).toMatchObject({
		message: 'Not <b@example.com>',
		description: 'Use &#96;A & B&#96; &lt;a@example.com&gt;, not &amp;lt;. (INVALID_INPUT)',
	});
});

test('an error item has only the keys with which n8n routes it to the error output', () => {
	expect(Object.keys(toErrorItem(error, 0).json)).toEqual(['error', 'details']);
});
