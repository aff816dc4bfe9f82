export { providers } from './providers';
export {
	CAPABILITIES,
	type ImapServer,
	type ImapServerOptions,
	startImapServer,
} from './ImapServer';
export { exchangeStandIn } from './mailCommands';
export { breakLinkAfter } from './breakLink';
export { flagAgain } from './flagAgain';
