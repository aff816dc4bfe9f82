import { type N8n, sharedN8n } from '../../support/n8n';
import type { Pop3Server } from '../../support/pop3Server';
import { serve } from '../../support/pop3Server/testing';

let n8n: N8n;
beforeAll(async () => {
	n8n = await sharedN8n();
});
afterAll(() => n8n?.close());

async function getMany(server: Pop3Server, parameters: object) {
	const credential = await n8n.createCredential('mailroomPop3Api', server.credential());
	return await n8n.run([
		{
			type: 'mailroom',
			credentials: [credential],
			parameters: { authentication: 'pop3', operation: 'getMany', ...parameters },
		},
	]);
}

test('Get Many hides nothing on a server like Gmail, and deletes only what it gave', async () => {
	const server = await serve({ gmail: true, security: 'starttls' });
	expect((await getMany(server, {})).json()).toHaveLength(3);
	expect(server.uids()).toHaveLength(3);

	const run = await getMany(server, { limit: 2, afterReceive: 'delete' });
	expect(run.json()).toMatchObject([{ subject: 'Mail 1' }, { subject: 'Mail 2' }]);
	expect(server.uids()).toEqual(['uid-3']);
});

test('a reset in the middle of a mail fails the run, and deletes nothing', async () => {
	const server = await serve({
		fault: ({ line }) => line === 'RETR 2' && { cut: 'reset', afterBytes: 15 },
	});
	const run = await getMany(server, { afterReceive: 'delete' });
	expect(run.error).toMatchObject({ context: { code: 'CONNECTION_LOST' } });
	expect(server.uids()).toHaveLength(3);
});
