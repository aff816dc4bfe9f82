import { draftsOutlet } from '../../../nodes/mail/send/draftsOutlet';
import type { Job } from '../../../nodes/mail/send/delivery/Job';
import { openSpecialFolder } from '../../../nodes/mail/transport/imap/specialFolderWriter';
import type { ImapServer } from '../../support/imapServer';
import { waitFor } from '../../support/waitFor';
import { mail, sent, serve, state } from '../transport/imap/setup';
import { failing, jobsTo, send } from './setup';

const folders = { Sent: {}, Drafts: {} };

const saveDrafts = (server: ImapServer, jobs: Job[], plan = {}) =>
	send(undefined as never, jobs, {
		open: async () => draftsOutlet(await openSpecialFolder(server.account(), 'drafts', {})),
		...plan,
	});

async function endSessions(server: ImapServer, loginReply: () => string) {
	server.faults.command = ({ name }) => (name === 'LOGIN' && loginReply()) || undefined;
	server.bye('AccessTokenExpired');
	await waitFor(() => server.clients.size === 0);
}

test('a draft that the server puts off is tried again', async () => {
	const server = await serve(0, { folders });
	const busy = failing(1, 'NO [UNAVAILABLE] Try again later');
	server.faults.command = ({ name }) => (name === 'APPEND' && busy()) || undefined;
	const jobs = jobsTo('a');

	await saveDrafts(server, jobs);

	expect([jobs[0].error, state(server, 'Drafts').length]).toEqual([undefined, 1]);
});

test('a failure to connect again leaves no draft in doubt', async () => {
	const server = await serve(0, { folders });
	const jobs = jobsTo('a', 'b');
	const onAccepted = async ({ index }: Job) => {
		if (index > 0) return;
		await endSessions(server, failing(1, 'silence'));
		const { command } = server.faults;
		server.faults.command = (asked, client) => {
			const reply = command!(asked, client);
			if (reply) client.socket.destroy();
			return reply;
		};
	};

	await saveDrafts(server, jobs, { onAccepted });

	expect(jobs.map(({ error }) => error)).toEqual([undefined, undefined]);
	expect(state(server, 'Drafts')).toHaveLength(2);
});

test('a password that is refused on connecting again is not tried for each copy', async () => {
	const server = await serve(0, { folders });
	const writer = await openSpecialFolder(server.account(), 'sent', {});
	await endSessions(server, () => 'NO [AUTHENTICATIONFAILED] Wrong password');

	for (const n of [1, 2, 3]) {
		await expect(writer.append(Buffer.from(mail(n)))).rejects.toMatchObject({
			code: 'LOGIN_REFUSED',
		});
	}

	expect(sent(server, 'LOGIN')).toHaveLength(2);
});
