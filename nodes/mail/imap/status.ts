export { folderStatus } from './list';
