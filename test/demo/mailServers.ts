import { startImapServer } from '../support/imapServer';
import { startPop3Server } from '../support/pop3Server';
import { startSmtpServer } from '../support/smtpServer';
import { sampleMails } from './sampleMails';

/** In memory and on loopback. The SMTP server keeps what it is given, and passes nothing on. */
export async function startMailServers() {
	const pop3 = await startPop3Server();
	const imap = await startImapServer({ folders: { Processed: {}, Errors: {}, Sent: {} } });
	const invoices = await startImapServer({ folders: { Processed: {}, Errors: {} } });
	const support = await startImapServer();
	const bounces = await startImapServer();
	const smtp = await startSmtpServer({ security: 'tls' });
	for (const mail of await sampleMails(pop3.user)) {
		pop3.add(mail);
		imap.addMail(mail);
	}

	return {
		smtp,
		invoices,
		support,
		bounces,
		credentials: [
			{ type: 'mailroomPop3Api', name: 'POP3 account', data: pop3.credential() },
			{ type: 'mailroomImapApi', name: 'IMAP account', data: imap.credential },
			{ type: 'mailroomImapApi', name: 'Invoice mailbox', data: invoices.credential },
			{ type: 'mailroomImapApi', name: 'Support mailbox', data: support.credential },
			{ type: 'mailroomImapApi', name: 'Bounce mailbox', data: bounces.credential },
			{ type: 'mailroomSmtpApi', name: 'SMTP account', data: smtp.credential },
		],
	};
}

export type MailServers = Awaited<ReturnType<typeof startMailServers>>;
