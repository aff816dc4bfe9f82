import { providers, startImapServer } from '../../support/imapServer';
import { type Credential, sharedN8n } from '../../support/n8n';
import { emailOf, parsed, pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import { DESK, people, useDesk } from './desk';

let n8n: Awaited<ReturnType<typeof sharedN8n>>;
beforeAll(async () => void (n8n = await sharedN8n()));
afterAll(() => n8n?.close());
const startDesk = useDesk();

const APPROVAL = { responseType: 'approval' };
const edit = ({ id, name, type }: Credential, data: object) =>
	n8n.rest.call('PATCH', `credentials/${id}`, { name, type, data });

test('when the credential names another mailbox, a new wait looks there, and an old one fails', async () => {
	const { ask, credentials, imap, emailTo, asleep, finished } = await startDesk(n8n);
	const other = await startImapServer({ user: DESK });
	const brief = await n8n.createWorkflow([ask({ waitUnit: 'minutes', waitAmount: 0.3 })]);
	const asking = await n8n.createWorkflow([ask(APPROVAL)]);
	const old = await brief.start(people('anna'));
	await asleep(old);
	await waitFor(() => imap.commands.includes('IDLE'));

	await edit(credentials[1], other.credential);
	const id = await asking.start(people('ben'));
	other.addMail(replyTo(await emailTo('ben'), 'Yes'));

	expect((await finished(id)).json()).toMatchObject([{ outcome: 'approved' }]);
	expect((await finished(old)).error?.message).toContain('another mailbox');
	await other.close();
});

test('a first wait reads no header from before its request', async () => {
	const { ask, imap, emailTo, finished } = await startDesk(n8n);
	for (const folder of ['INBOX', 'Done']) {
		for (let n = 0; n < 200; n++) imap.addMail(emailOf({ Subject: 'Old' }, 'Hi'), { folder });
	}
	const read = new Set<number>();
	imap.faults.fetch = (uid) => void read.add(uid);
	const id = await (await n8n.createWorkflow([ask()])).start(people('anna'));

	// An answer in another folder is only found after both have been looked through.
	imap.addMail(replyTo(await emailTo('anna'), 'Fine'), { folder: 'Done' });

	expect((await finished(id)).json()).toMatchObject([{ answer: 'Fine' }]);
	expect([...read]).toEqual([201]);
});

test("an unsent draft in Gmail's All Mail is no answer when you ask yourself", async () => {
	const gmail = await startImapServer({ ...providers.gmail, user: DESK });
	const folder = '[Gmail]/Alle Nachrichten';
	const { ask, emailTo, finished } = await startDesk(n8n, gmail.credential);
	const id = await (await n8n.createWorkflow([ask(APPROVAL)])).start(people('desk'));
	const request = await emailTo('desk');

	for (const draft of [replyTo(request, 'Approve'), pressButton(request, 'Approve')]) {
		gmail.addMail(draft, { folder });
		gmail.folder(folder).mails.at(-1)!.labels.add('\\Draft');
	}
	gmail.addMail(replyTo(request, 'No'), { folder });

	expect((await finished(id)).json()).toMatchObject([
		{ outcome: 'declined', replies: [{ answer: 'No' }] },
	]);
	await gmail.close();
});

test('an emoji reaction is no answer', async () => {
	const { ask, imap, smtp, emailTo, finished } = await startDesk(n8n);
	const id = await (await n8n.createWorkflow([ask(APPROVAL)])).start(people('anna'));
	const request = await emailTo('anna');
	const reaction = [
		'--b\n\nYes',
		'--b\nContent-Type: text/vnd.google.email-reaction+json\n\n{"version":1,"emoji":"👍"}',
		'--b--',
	].join('\n');

	imap.addMail(replyTo(request, reaction, { 'Content-Type': 'multipart/alternative; boundary=b' }));
	imap.addMail(replyTo(request, 'No'));

	expect((await finished(id)).json()).toMatchObject([
		{ outcome: 'declined', replies: [{ answer: 'No' }] },
	]);
	expect(smtp.mails).toHaveLength(1);
});

test('one person is asked again three times at most, and can then still decide', async () => {
	const { ask, imap, emailTo, sentTo, asleep, finished } = await startDesk(n8n);
	const id = await (await n8n.createWorkflow([ask(APPROVAL)])).start(people('anna', 'ben'));
	for (let n = 0; n < 4; n++) {
		const email = await emailTo('anna', n);
		// A reply that comes while that email is still being sent gets no email of its own.
		await asleep(id);
		imap.addMail(replyTo(email, `Yes, but ${n}`));
	}

	// Once Ben's later reply has been answered, a fourth email to Anna would have gone too.
	imap.addMail(replyTo(await emailTo('ben'), 'How much?'));
	imap.addMail(pressButton(await emailTo('ben', 1), 'Decline'));
	imap.addMail(pressButton(await emailTo('anna', 3), 'Approve'));

	const [anna, ben] = (await finished(id)).json();
	expect([anna.outcome, anna.replies.length, ben.outcome]).toEqual(['approved', 5, 'declined']);
	expect(sentTo('anna')).toHaveLength(4);
});

test('a reminder does not go to someone whom Allowed Recipients has since left out', async () => {
	const { ask, credentials, imap, smtp, emailTo, sentTo, finished } = await startDesk(n8n);
	// Before the request is accepted, and so before any reminder.
	smtp.script.onMail = async ({ to }) => {
		if (to[0] !== 'anna@example.test') return;
		await edit(credentials[0], { ...smtp.credential, allowedRecipients: 'ben@example.test' });
	};
	const parameters = { waitUnit: 'minutes', waitAmount: 10, options: { remindAfter: 0.05 } };
	const id = await (await n8n.createWorkflow([ask(parameters)])).start(people('anna', 'ben'));

	const reminder = await emailTo('ben', 1);
	for (const email of [await emailTo('anna'), reminder]) imap.addMail(replyTo(email, 'Fine'));

	const [anna, ben] = (await finished(id)).json();
	expect(parsed(reminder).detail!.text).toContain('This is a reminder');
	expect(sentTo('anna')).toHaveLength(1);
	expect([anna.request.warnings, ben.request.warnings]).toEqual([
		[expect.stringContaining('may not send to anna@example.test')],
		undefined,
	]);
});
